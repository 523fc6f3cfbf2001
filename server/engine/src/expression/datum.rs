//! A CEL value. It borrows from the object where it can, so that an evaluation copies nothing.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::net::IpAddr;
use std::ops::Deref;
use std::rc::Rc;

use chrono::{DateTime, TimeDelta, Utc};

use super::meter::Meter;
use crate::kube::quantity::Quantity;
use crate::value::Value;

/// Why an expression has no value.
#[derive(Debug, Clone, PartialEq)]
pub enum Stop {
    /// The API server gets an error too.
    Error(Cow<'static, str>),
    /// The value depends on something that is unknown or hidden.
    Unknown,
    TooCostly,
}

pub const NO_OVERLOAD: Stop = Stop::Error(Cow::Borrowed("no such overload"));

pub fn error(message: &'static str) -> Stop {
    Stop::Error(message.into())
}

pub type Outcome<'a> = Result<Datum<'a>, Stop>;

#[derive(Clone)]
pub enum Datum<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(Text<'a>),
    Bytes(Rc<[u8]>),
    List(Items<'a>),
    Map(Entries<'a>),
    Optional(Option<Rc<Datum<'a>>>),
    Type(&'static str),
    Duration(TimeDelta),
    Timestamp(DateTime<Utc>),
    /// With whether `asInteger` works on it.
    Quantity(Quantity, bool),
    Ip(IpAddr),
    Cidr(ipnet::IpNet),
    Url(Text<'a>),
    Version(Rc<semver::Version>),
    /// By its name.
    Format(&'static str),
    /// Only inside a list or a map.
    Unknown,
}

#[derive(Clone)]
pub enum Text<'a> {
    Stored(&'a str),
    Made(Rc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Text::Stored(text) => text,
            Text::Made(text) => text,
        }
    }
}

#[derive(Clone)]
pub enum Items<'a> {
    Stored(&'a Value),
    Made(Rc<[Datum<'a>]>),
}

impl<'a> Items<'a> {
    pub fn len(&self) -> usize {
        match self {
            Items::Stored(list) => list.items().len(),
            Items::Made(items) => items.len(),
        }
    }

    pub fn get(&self, position: usize) -> Option<Datum<'a>> {
        match self {
            Items::Stored(list) => list.items().get(position).map(Datum::of),
            Items::Made(items) => items.get(position).cloned(),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Datum<'a>> {
        (0..self.len()).filter_map(|position| self.get(position))
    }

    pub fn known(&self) -> Result<Vec<Datum<'a>>, Stop> {
        self.iter().map(Datum::known).collect()
    }

    pub fn contains(&self, wanted: &Datum<'a>, meter: &Meter) -> Result<bool, Stop> {
        any(self.iter().map(|item| item.equals(wanted, meter)))
    }
}

#[derive(Clone)]
pub enum Entries<'a> {
    Stored(&'a Value),
    Made(Rc<[(Datum<'a>, Datum<'a>)]>),
}

impl<'a> Entries<'a> {
    pub fn len(&self) -> usize {
        match self {
            Entries::Stored(map) => map.as_map().map_or(0, crate::value::Map::len),
            Entries::Made(entries) => entries.len(),
        }
    }

    pub fn get(&self, key: &Datum<'a>, meter: &Meter) -> Result<Option<Datum<'a>>, Stop> {
        match (self, key) {
            (Entries::Stored(map), Datum::Text(key)) => Ok(map.as_map().and_then(|map| map.get(key)).map(Datum::of)),
            (Entries::Stored(_), _) => Ok(None),
            (Entries::Made(entries), _) => {
                for (own, value) in entries.iter() {
                    if own.equals(key, meter)? {
                        return Ok(Some(value.clone()));
                    }
                }
                Ok(None)
            }
        }
    }

    pub fn pairs(&self) -> Vec<(Datum<'a>, Datum<'a>)> {
        match self {
            Entries::Stored(map) => {
                map.entries().map(|(key, value)| (Datum::Text(Text::Stored(key)), Datum::of(value))).collect()
            }
            Entries::Made(entries) => entries.to_vec(),
        }
    }
}

/// True if any is, even beside an unknown one.
pub fn any(answers: impl Iterator<Item = Result<bool, Stop>>) -> Result<bool, Stop> {
    let mut otherwise = Ok(false);
    for answer in answers {
        match answer {
            Ok(false) => {}
            Err(Stop::Unknown) => otherwise = answer,
            _ => return answer,
        }
    }
    otherwise
}

pub fn all(answers: impl Iterator<Item = Result<bool, Stop>>) -> Result<bool, Stop> {
    any(answers.map(|answer| answer.map(|holds| !holds))).map(|has_exception| !has_exception)
}

impl<'a> Datum<'a> {
    /// A hidden value is unknown, so that no result depends on it.
    pub fn of(value: &'a Value) -> Self {
        match value {
            Value::Null => Datum::Null,
            Value::Bool(flag) => Datum::Bool(*flag),
            Value::Number(number) => match (number.as_i64(), number.as_f64().unwrap_or_default()) {
                (Some(whole), _) => Datum::Int(whole),
                // The API server stores `2.0` as `2`.
                (None, real) if real.fract() == 0.0 && real.abs() < 1e15 => Datum::Int(real as i64),
                (None, real) => Datum::Double(real),
            },
            Value::String(text) => Datum::Text(Text::Stored(text)),
            Value::List(_) => Datum::List(Items::Stored(value)),
            Value::Map(_) => Datum::Map(Entries::Stored(value)),
            Value::Unknown | Value::ServerSet | Value::Sensitive(..) => Datum::Unknown,
        }
    }

    pub fn text(text: impl Into<Rc<str>>) -> Self {
        Datum::Text(Text::Made(text.into()))
    }

    pub fn list(items: impl IntoIterator<Item = Datum<'a>>) -> Self {
        Datum::List(Items::Made(items.into_iter().collect()))
    }

    pub fn optional(value: Option<Datum<'a>>) -> Self {
        Datum::Optional(value.map(Rc::new))
    }

    pub fn known(self) -> Outcome<'a> {
        if matches!(self, Datum::Unknown) { Err(Stop::Unknown) } else { Ok(self) }
    }

    pub fn as_bool(&self) -> Result<bool, Stop> {
        if let Datum::Bool(flag) = self { Ok(*flag) } else { Err(NO_OVERLOAD) }
    }

    /// About how many steps it takes to go through the value once.
    pub fn weight(&self) -> usize {
        match self {
            Datum::Text(text) | Datum::Url(text) => text.len() / 10,
            Datum::Bytes(bytes) => bytes.len() / 10,
            Datum::List(items) => items.len(),
            Datum::Map(entries) => entries.len(),
            _ => 0,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Datum::Null | Datum::Unknown => "null_type",
            Datum::Bool(_) => "bool",
            Datum::Int(_) => "int",
            Datum::Uint(_) => "uint",
            Datum::Double(_) => "double",
            Datum::Text(_) => "string",
            Datum::Bytes(_) => "bytes",
            Datum::List(_) => "list",
            Datum::Map(_) => "map",
            Datum::Optional(_) => "optional_type",
            Datum::Type(_) => "type",
            Datum::Duration(_) => "google.protobuf.Duration",
            Datum::Timestamp(_) => "google.protobuf.Timestamp",
            Datum::Quantity(..) => "kubernetes.Quantity",
            Datum::Ip(_) => "net.IP",
            Datum::Cidr(_) => "net.CIDR",
            Datum::Url(_) => "kubernetes.URL",
            Datum::Version(_) => "kubernetes.Semver",
            Datum::Format(_) => "kubernetes.NamedFormat",
        }
    }

    /// Values of different types are unequal, except for numbers.
    pub fn equals(&self, other: &Datum<'a>, meter: &Meter) -> Result<bool, Stop> {
        meter.charge(1 + self.weight().min(other.weight()))?;
        Ok(match (self, other) {
            (Datum::Text(own), Datum::Text(other)) | (Datum::Url(own), Datum::Url(other)) => **own == **other,
            (Datum::Unknown, _) | (_, Datum::Unknown) => return Err(Stop::Unknown),
            (Datum::Null, Datum::Null) | (Datum::Optional(None), Datum::Optional(None)) => true,
            (Datum::Optional(Some(own)), Datum::Optional(Some(other))) => own.equals(other, meter)?,
            (Datum::List(own), Datum::List(other)) => {
                own.len() == other.len()
                    && all(own.iter().zip(other.iter()).map(|(own, other)| own.equals(&other, meter)))?
            }
            (Datum::Map(own), Datum::Map(other)) => {
                let is_in_other = |(key, value): (Datum<'a>, Datum<'a>)| {
                    other.get(&key, meter)?.map_or(Ok(false), |it| it.equals(&value, meter))
                };
                own.len() == other.len() && all(own.pairs().into_iter().map(is_in_other))?
            }
            (Datum::Type(own), Datum::Type(other)) | (Datum::Format(own), Datum::Format(other)) => own == other,
            (Datum::Quantity(own, _), Datum::Quantity(other, _)) => own == other,
            (Datum::Ip(own), Datum::Ip(other)) => own == other,
            (Datum::Cidr(own), Datum::Cidr(other)) => own == other,
            (Datum::Version(own), Datum::Version(other)) => own.cmp_precedence(other).is_eq(),
            _ => self.compare(other).is_ok_and(Ordering::is_eq),
        })
    }

    pub fn compare(&self, other: &Datum<'a>) -> Result<Ordering, Stop> {
        let whole = |number: &Datum<'_>| match *number {
            Datum::Int(number) => Some(i128::from(number)),
            Datum::Uint(number) => Some(i128::from(number)),
            _ => None,
        };
        let real = |number: &Datum<'_>| {
            if let Datum::Double(real) = number { Some(*real) } else { whole(number).map(|it| it as f64) }
        };
        Ok(match (self, other) {
            (Datum::Bool(own), Datum::Bool(other)) => own.cmp(other),
            (Datum::Text(own), Datum::Text(other)) => (**own).cmp(other),
            (Datum::Bytes(own), Datum::Bytes(other)) => own.cmp(other),
            (Datum::Duration(own), Datum::Duration(other)) => own.cmp(other),
            (Datum::Timestamp(own), Datum::Timestamp(other)) => own.cmp(other),
            _ => match (whole(self).zip(whole(other)), real(self).zip(real(other))) {
                (Some((own, other)), _) => own.cmp(&other),
                (None, Some((own, other))) => own.partial_cmp(&other).ok_or(error("NaN values cannot be ordered"))?,
                (None, None) => return Err(NO_OVERLOAD),
            },
        })
    }
}
