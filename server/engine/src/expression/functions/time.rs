//! Durations and timestamps. A getter that names a time zone is not supported.

use chrono::{DateTime, Datelike, TimeDelta, Timelike};

use super::super::datum::Datum::*;
use super::super::datum::error;
use super::conversions::converted;
use super::{Function, body, global, method};

const NANOSECONDS: [(&str, f64); 7] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 6e10), ("h", 3.6e12)];

pub static ALL: &[Function] = &[
    global(
        "duration",
        1,
        body!([span @ Duration(_)] => span.clone(), [Text(text)] => Duration(duration(text).ok_or(error("not a duration"))?)),
    ),
    global(
        "timestamp",
        1,
        body!(
            [time @ Timestamp(_)] => time.clone(),
            [Text(text)] => Timestamp(converted(DateTime::parse_from_rfc3339(text))?.to_utc()),
            [Int(seconds)] => Timestamp(DateTime::from_timestamp(*seconds, 0).ok_or(error("timestamp overflow"))?),
        ),
    ),
    method("getFullYear", 1, body!([Timestamp(time)] => Int(time.year().into()))),
    method("getMonth", 1, body!([Timestamp(time)] => Int(time.month0().into()))),
    method("getDate", 1, body!([Timestamp(time)] => Int(time.day().into()))),
    method("getDayOfMonth", 1, body!([Timestamp(time)] => Int(time.day0().into()))),
    method("getDayOfYear", 1, body!([Timestamp(time)] => Int(time.ordinal0().into()))),
    method("getDayOfWeek", 1, body!([Timestamp(time)] => Int(time.weekday().num_days_from_sunday().into()))),
    method(
        "getHours",
        1,
        body!([Timestamp(time)] => Int(time.hour().into()), [Duration(span)] => Int(span.num_hours())),
    ),
    method(
        "getMinutes",
        1,
        body!([Timestamp(time)] => Int(time.minute().into()), [Duration(span)] => Int(span.num_minutes())),
    ),
    method(
        "getSeconds",
        1,
        body!([Timestamp(time)] => Int(time.second().into()), [Duration(span)] => Int(span.num_seconds())),
    ),
    method(
        "getMilliseconds",
        1,
        body!(
            [Timestamp(time)] => Int(time.timestamp_subsec_millis().into()),
            [Duration(span)] => Int(span.num_milliseconds()),
        ),
    ),
];

/// In Go's syntax, such as `1h30m`.
fn duration(text: &str) -> Option<TimeDelta> {
    let is_of_number = |character: char| character.is_ascii_digit() || character == '.';
    let (mut rest, mut nanoseconds) =
        (Some(text.strip_prefix(['+', '-']).unwrap_or(text)).filter(|it| !it.is_empty())?, 0.0);
    while !matches!((rest, nanoseconds), ("", _) | ("0", 0.0)) {
        let (number, after) = rest.split_at(rest.find(|character| !is_of_number(character))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_of_number).unwrap_or(after.len()));
        nanoseconds += number.parse::<f64>().ok()? * NANOSECONDS.iter().find(|(own, _)| *own == unit)?.1;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (nanoseconds < i64::MAX as f64).then(|| TimeDelta::nanoseconds(sign * nanoseconds.round() as i64))
}
