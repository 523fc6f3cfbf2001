//! CEL's operators, `size`, and the functions of optional values.

use super::super::datum::Datum::{self, *};
use super::super::datum::{NO_OVERLOAD, Outcome, Stop, error};
use super::{Body, Function, body, global, method};

pub static ALL: &[Function] = &[
    global("_==_", 2, body!(meter; [a, b] => Bool(a.equals(b, meter)?))).flat(),
    global("_!=_", 2, body!(meter; [a, b] => Bool(!a.equals(b, meter)?))).flat(),
    global("_<_", 2, body!([a, b] => Bool(a.compare(b)?.is_lt()))),
    global("_<=_", 2, body!([a, b] => Bool(a.compare(b)?.is_le()))),
    global("_>_", 2, body!([a, b] => Bool(a.compare(b)?.is_gt()))),
    global("_>=_", 2, body!([a, b] => Bool(a.compare(b)?.is_ge()))),
    global("!_", 1, body!([Bool(flag)] => Bool(!flag))).flat(),
    global(
        "-_",
        1,
        body!([Int(a)] => Int(fits(a.checked_neg())?), [Double(a)] => Double(-a), [Duration(a)] => Duration(-*a)),
    ),
    global("_+_", 2, body!([a, b] => add(a, b)?)),
    global(
        "_-_",
        2,
        body!(
            [Int(a), Int(b)] => Int(fits(a.checked_sub(*b))?),
            [Uint(a), Uint(b)] => Uint(fits(a.checked_sub(*b))?),
            [Double(a), Double(b)] => Double(a - b),
            [Duration(a), Duration(b)] => Duration(fits(a.checked_sub(b))?),
            [Timestamp(a), Duration(b)] => Timestamp(fits(a.checked_sub_signed(*b))?),
            [Timestamp(a), Timestamp(b)] => Duration(*a - *b),
        ),
    ),
    global(
        "_*_",
        2,
        body!(
            [Int(a), Int(b)] => Int(fits(a.checked_mul(*b))?),
            [Uint(a), Uint(b)] => Uint(fits(a.checked_mul(*b))?),
            [Double(a), Double(b)] => Double(a * b),
        ),
    ),
    global(
        "_/_",
        2,
        body!(
            [Int(a), Int(b)] => Int(fits(a.checked_div(*b))?),
            [Uint(a), Uint(b)] => Uint(fits(a.checked_div(*b))?),
            [Double(a), Double(b)] => Double(a / b),
        ),
    ),
    global(
        "_%_",
        2,
        body!([Int(a), Int(b)] => Int(fits(a.checked_rem(*b))?), [Uint(a), Uint(b)] => Uint(fits(a.checked_rem(*b))?)),
    ),
    global("size", 1, SIZE).flat(),
    method("size", 1, SIZE).flat(),
    global("optional.none", 0, |_, _| Ok(Optional(None))),
    global("optional.of", 1, body!([value] => Datum::optional(Some(value.clone())))).flat(),
    global("optional.ofNonZeroValue", 1, body!([value] => Datum::optional((!is_zero(value)).then(|| value.clone()))))
        .flat(),
    method("hasValue", 1, body!([Optional(inner)] => Bool(inner.is_some()))),
    method(
        "value",
        1,
        body!([Optional(inner)] => inner.as_deref().ok_or(error("optional.none() dereference"))?.clone().known()?),
    )
    .flat(),
];

const SIZE: Body = body!(meter;
    [text @ Text(characters)] => meter.charge(text.weight()).map(|()| Int(characters.chars().count() as i64))?,
    [Bytes(bytes)] => Int(bytes.len() as i64),
    [List(items)] => Int(items.len() as i64),
    [Map(entries)] => Int(entries.len() as i64),
);

pub fn fits<T>(result: Option<T>) -> Result<T, Stop> {
    result.ok_or(error("overflow, or division by zero"))
}

pub fn add<'a>(a: &Datum<'a>, b: &Datum<'a>) -> Outcome<'a> {
    Ok(match (a, b) {
        (Int(a), Int(b)) => Int(fits(a.checked_add(*b))?),
        (Uint(a), Uint(b)) => Uint(fits(a.checked_add(*b))?),
        (Double(a), Double(b)) => Double(a + b),
        (Text(a), Text(b)) => Datum::text([&**a, &**b].concat()),
        (Bytes(a), Bytes(b)) => Bytes([&**a, &**b].concat().into()),
        (List(a), List(b)) => Datum::list(a.iter().chain(b.iter())),
        (Duration(a), Duration(b)) => Duration(fits(a.checked_add(b))?),
        (Timestamp(time), Duration(span)) | (Duration(span), Timestamp(time)) => {
            Timestamp(fits(time.checked_add_signed(*span))?)
        }
        _ => return Err(NO_OVERLOAD),
    })
}

fn is_zero(value: &Datum<'_>) -> bool {
    match value {
        Null | Bool(false) | Int(0) | Uint(0) => true,
        Double(number) => *number == 0.0,
        Text(text) => text.is_empty(),
        Bytes(bytes) => bytes.is_empty(),
        List(_) | Map(_) => value.weight() == 0,
        Duration(span) => span.is_zero(),
        _ => false,
    }
}
