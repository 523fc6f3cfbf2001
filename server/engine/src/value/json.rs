//! Reads JSON into a [`Value`], with as few allocations as possible because plans are large.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Text, Value};

impl Value {
    /// Reads a document, in which a member that is `null` differs from one that is absent.
    pub fn from_json_document(text: &str) -> serde_json::Result<Value> {
        let mut input = serde_json::Deserializer::from_str(text);
        let value = Reader { keep_nulls: true, ..Reader::default() }.deserialize(&mut input)?;
        input.end().map(|()| value)
    }
}

/// Drops members that are `null`, which is most of a plan.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Reader::default().deserialize(input)
    }
}

#[derive(Default)]
struct Reader {
    keep_nulls: bool,
    // The members of the open containers wait here, so that each is allocated once and with no room to spare.
    items: Vec<Value>,
    entries: Vec<(Text, Value)>,
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(serde_json::Number::from_f64(number).map_or(Value::Null, Value::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::String(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let start = self.items.len();
        while let Some(item) = input.next_element_seed(&mut *self)? {
            self.items.push(item);
        }
        Ok(Value::List(self.items.split_off(start)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let start = self.entries.len();
        while let Some(key) = input.next_key::<Text>()? {
            let value = input.next_value_seed(&mut *self)?;
            if self.keep_nulls || !value.is_null() {
                self.entries.push((key, value));
            }
        }
        Ok(Value::Map(self.entries.split_off(start).into()))
    }
}
