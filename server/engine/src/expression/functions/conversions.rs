//! `int`, `string` and CEL's other conversions between types.

use chrono::SecondsFormat;

use super::super::datum::Datum::{self, *};
use super::super::datum::{NO_OVERLOAD, Stop, error};
use super::{Function, body, global};

pub static ALL: &[Function] = &[
    global("dyn", 1, body!([value] => value.clone())).flat(),
    global("type", 1, body!([value] => Type(value.type_name()))).flat(),
    global("string", 1, body!([text @ Text(_)] => text.clone(), [value] => Datum::text(to_text(value)?))),
    global("bytes", 1, body!([bytes @ Bytes(_)] => bytes.clone(), [Text(text)] => Bytes(text.as_bytes().into()))),
    global(
        "bool",
        1,
        body!(
            [flag @ Bool(_)] => flag.clone(),
            [Text(text)] if ["1", "t", "T", "true", "TRUE", "True"].contains(&&**text) => Bool(true),
            [Text(text)] if ["0", "f", "F", "false", "FALSE", "False"].contains(&&**text) => Bool(false),
        ),
    ),
    global(
        "int",
        1,
        body!(
            [Int(number)] => Int(*number),
            [Uint(number)] => Int(converted(i64::try_from(*number))?),
            [Double(number)] if number.abs() < i64::MAX as f64 => Int(*number as i64),
            [Text(text)] => Int(converted(text.parse())?),
            [Timestamp(time)] => Int(time.timestamp()),
        ),
    ),
    global(
        "uint",
        1,
        body!(
            [Uint(number)] => Uint(*number),
            [Int(number)] => Uint(converted(u64::try_from(*number))?),
            [Double(number)] if (0.0..u64::MAX as f64).contains(number) => Uint(*number as u64),
            [Text(text)] => Uint(converted(text.parse())?),
        ),
    ),
    global(
        "double",
        1,
        body!(
            [Double(number)] => Double(*number),
            [Int(number)] => Double(*number as f64),
            [Uint(number)] => Double(*number as f64),
            [Text(text)] => Double(converted(text.parse())?),
        ),
    ),
];

pub fn converted<T, E>(result: Result<T, E>) -> Result<T, Stop> {
    result.map_err(|_| error("type conversion error"))
}

pub fn to_text(value: &Datum<'_>) -> Result<String, Stop> {
    Ok(match value {
        Text(text) => text.to_string(),
        Bool(flag) => flag.to_string(),
        Int(number) => number.to_string(),
        Uint(number) => number.to_string(),
        Double(number) => like_go(*number),
        Bytes(bytes) => converted(str::from_utf8(bytes))?.to_owned(),
        Duration(span) => format!("{}s", span.as_seconds_f64()),
        Timestamp(time) => time.to_rfc3339_opts(SecondsFormat::AutoSi, true),
        Ip(address) => address.to_string(),
        Cidr(range) => range.to_string(),
        _ => return Err(NO_OVERLOAD),
    })
}

/// Go's `%g` writes an exponent, of at least two digits, for very small and very large numbers.
fn like_go(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}
