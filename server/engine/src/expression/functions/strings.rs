//! The functions of strings, and regular expressions. Positions count characters, and not bytes.

use super::super::datum::Datum::{self, *};
use super::super::datum::{NO_OVERLOAD, Outcome, Stop, error};
use super::super::meter::Meter;
use super::conversions::to_text;
use super::{Body, Function, body, global, method};

pub static ALL: &[Function] = &[
    method("contains", 2, body!([Text(text), Text(part)] => Bool(text.contains(&**part)))),
    method("startsWith", 2, body!([Text(text), Text(part)] => Bool(text.starts_with(&**part)))),
    method("endsWith", 2, body!([Text(text), Text(part)] => Bool(text.ends_with(&**part)))),
    method("lowerAscii", 1, body!([Text(text)] => Datum::text(text.to_ascii_lowercase()))),
    method("upperAscii", 1, body!([Text(text)] => Datum::text(text.to_ascii_uppercase()))),
    method("trim", 1, body!([Text(text)] => Datum::text(text.trim()))),
    method(
        "charAt",
        2,
        body!([Text(text), Int(at)] => Datum::text(text[offset(text, *at)?..].chars().take(1).collect::<String>())),
    ),
    method("substring", 2, body!([Text(text), Int(start)] => Datum::text(&text[offset(text, *start)?..]))),
    method(
        "substring",
        3,
        body!([Text(text), Int(start), Int(end)] => {
            Datum::text(text.get(offset(text, *start)?..offset(text, *end)?).ok_or(error("invalid substring range"))?)
        }),
    ),
    method("indexOf", 2, body!([Text(text), Text(part)] => position(text, text.find(&**part)))),
    method(
        "indexOf",
        3,
        body!([Text(text), Text(part), Int(from)] => {
            let from = offset(text, *from)?;
            position(text, text[from..].find(&**part).map(|at| from + at))
        }),
    ),
    method("lastIndexOf", 2, body!([Text(text), Text(part)] => position(text, text.rfind(&**part)))),
    method(
        "lastIndexOf",
        3,
        body!([Text(text), Text(part), Int(last)] => {
            let end = text.floor_char_boundary(offset(text, *last)? + part.len());
            position(text, text[..end].rfind(&**part))
        }),
    ),
    method("replace", 3, body!(meter; [Text(text), Text(old), Text(new)] => replace(text, old, new, -1, meter)?)),
    method(
        "replace",
        4,
        body!(meter; [Text(text), Text(old), Text(new), Int(limit)] => replace(text, old, new, *limit, meter)?),
    ),
    method("split", 2, body!([Text(text), Text(separator)] => split(text, separator, -1))),
    method("split", 3, body!([Text(text), Text(separator), Int(limit)] => split(text, separator, *limit))),
    method("join", 1, body!(meter; [List(items)] => join(&items.known()?, "", meter)?)),
    method("join", 2, body!(meter; [List(items), Text(separator)] => join(&items.known()?, separator, meter)?)),
    method(
        "format",
        2,
        body!(meter; [Text(template), List(values)] => Datum::text(format(template, &values.known()?, meter)?)),
    ),
    global("strings.quote", 1, body!([Text(text)] => Datum::text(format!("{:?}", &**text)))),
    global("matches", 2, MATCHES),
    method("matches", 2, MATCHES),
    method(
        "find",
        2,
        body!(meter; [Text(text), Text(pattern)] => Datum::text(meter.regex(pattern)?.find(text, 1).concat())),
    ),
    method("findAll", 2, body!(meter; [Text(text), Text(pattern)] => find_all(text, pattern, -1, meter)?)),
    method(
        "findAll",
        3,
        body!(meter; [Text(text), Text(pattern), Int(limit)] => find_all(text, pattern, *limit, meter)?),
    ),
];

const MATCHES: Body = body!(meter; [Text(text), Text(pattern)] => {
    meter.charge(text.len() / 10 * (pattern.len() / 4))?;
    Bool(meter.regex(pattern)?.is_match(text))
});

/// A negative limit is no limit.
fn at_most(limit: i64) -> usize {
    usize::try_from(limit).unwrap_or(usize::MAX)
}

fn offset(text: &str, position: i64) -> Result<usize, Stop> {
    text.char_indices().map(|(at, _)| at).chain([text.len()]).nth(at_most(position)).ok_or(error("index out of range"))
}

fn position<'a>(text: &str, offset: Option<usize>) -> Datum<'a> {
    Int(offset.map_or(-1, |offset| text[..offset].chars().count() as i64))
}

fn replace<'a>(text: &str, old: &str, new: &str, limit: i64, meter: &Meter) -> Outcome<'a> {
    meter.charge(text.matches(old).count().saturating_mul(new.len()) / 10)?;
    Ok(Datum::text(text.replacen(old, new, at_most(limit))))
}

fn split<'a>(text: &str, separator: &str, limit: i64) -> Datum<'a> {
    if !separator.is_empty() {
        return Datum::list(text.splitn(at_most(limit), separator).map(Datum::text));
    }
    let starts: Vec<usize> = text.char_indices().map(|(at, _)| at).take(at_most(limit)).chain([text.len()]).collect();
    Datum::list(starts.windows(2).map(|ends| Datum::text(&text[ends[0]..ends[1]])))
}

fn join<'a>(items: &[Datum<'a>], separator: &str, meter: &Meter) -> Outcome<'a> {
    meter.charge(items.iter().map(|item| item.weight() + separator.len() / 10).sum())?;
    let texts = items.iter().map(|item| if let Text(text) = item { Ok(&**text) } else { Err(NO_OVERLOAD) });
    Ok(Datum::text(texts.collect::<Result<Vec<_>, _>>()?.join(separator)))
}

fn find_all<'a>(text: &str, pattern: &str, limit: i64, meter: &Meter) -> Outcome<'a> {
    meter.charge(text.len() / 10 * (pattern.len() / 4))?;
    Ok(Datum::list(meter.regex(pattern)?.find(text, at_most(limit)).into_iter().map(Datum::text)))
}

fn format(template: &str, values: &[Datum<'_>], meter: &Meter) -> Result<String, Stop> {
    let (mut formatted, mut rest, mut values) = (String::new(), template, values.iter());
    while let Some((before, clause)) = rest.split_once('%') {
        let (precision, after) =
            clause.split_at(clause.find(|it: char| it != '.' && !it.is_ascii_digit()).unwrap_or(0));
        let precision = precision.trim_start_matches('.').parse::<u8>().map_or(6, usize::from);
        let mut characters = after.chars();
        let verb = characters.next().ok_or(error("unexpected end of string"))?;
        rest = characters.as_str();
        formatted += before;
        formatted += &match (verb, if verb == '%' { &Null } else { values.next().ok_or(error("index out of range"))? })
        {
            ('%', _) => "%".into(),
            ('s', value) | ('d', value @ (Int(_) | Uint(_))) => shown(value, false, meter)?,
            ('f', Double(number)) => format!("{number:.precision$}"),
            ('b', Int(number)) => format!("{number:b}"),
            ('o', Int(number)) => format!("{number:o}"),
            ('x', Int(number)) => format!("{number:x}"),
            ('X', Int(number)) => format!("{number:X}"),
            ('d' | 'f', _) => return Err(NO_OVERLOAD),
            // The API server has more forms, such as `%e`.
            _ => return Err(Stop::Unknown),
        };
    }
    Ok(formatted + rest)
}

fn shown(value: &Datum<'_>, is_nested: bool, meter: &Meter) -> Result<String, Stop> {
    meter.charge(1 + value.weight())?;
    let nested = |value: &Datum<'_>| shown(value, true, meter);
    Ok(match value {
        Unknown => return Err(Stop::Unknown),
        Null => "null".into(),
        Type(name) => (*name).into(),
        Text(text) if is_nested => format!("{:?}", &**text),
        List(items) => {
            format!("[{}]", items.iter().map(|item| nested(&item)).collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        Map(entries) => {
            let entry = |(key, value): &(Datum<'_>, Datum<'_>)| Ok(format!("{}:{}", nested(key)?, nested(value)?));
            let mut entries = entries.pairs().iter().map(entry).collect::<Result<Vec<_>, Stop>>()?;
            entries.sort();
            format!("{{{}}}", entries.join(", "))
        }
        _ => to_text(value)?,
    })
}
