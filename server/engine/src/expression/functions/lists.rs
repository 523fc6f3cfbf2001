//! The functions of lists, and of lists as sets.

use std::cmp::Ordering;

use super::super::datum::Datum::{self, *};
use super::super::datum::{Items, NO_OVERLOAD, Outcome, Stop, all, any, error};
use super::super::meter::Meter;
use super::operators::add;
use super::{Body, Function, body, global, method};

pub static ALL: &[Function] = &[
    method(
        "isSorted",
        1,
        body!([List(items)] => Bool(all(items.known()?.windows(2).map(|pair| Ok(pair[0].compare(&pair[1])?.is_le())))?)),
    ),
    method("sum", 1, body!([List(items)] => sum(&items.known()?)?)),
    method("min", 1, body!([List(items)] => extreme(items, Ordering::Less)?)),
    method("max", 1, body!([List(items)] => extreme(items, Ordering::Greater)?)),
    method("indexOf", 2, body!(meter; [List(items), wanted] => position(items, 0..items.len(), wanted, meter)?)),
    method(
        "lastIndexOf",
        2,
        body!(meter; [List(items), wanted] => position(items, (0..items.len()).rev(), wanted, meter)?),
    ),
    method("first", 1, body!([List(items)] => Datum::optional(items.iter().next()))).flat(),
    method("last", 1, body!([List(items)] => Datum::optional(items.iter().next_back()))).flat(),
    method("reverse", 1, body!([List(items)] => Datum::list(items.iter().rev()))),
    method("sort", 1, body!([List(items)] => sorted(items.iter().map(|item| (item.clone(), item)).collect())?)),
    method("distinct", 1, body!(meter; [List(items)] => distinct(items, meter)?)),
    method("flatten", 1, body!(meter; [List(items)] => Datum::list(flattened(items, 1, meter)?))),
    method(
        "flatten",
        2,
        body!(meter; [List(items), Int(depth @ 0..)] => Datum::list(flattened(items, *depth, meter)?)),
    ),
    method(
        "slice",
        3,
        body!([List(items), Int(start @ 0..), Int(end)] if (*start..=items.len() as i64).contains(end) => {
            Datum::list(items.iter().take(*end as usize).skip(*start as usize))
        }),
    ),
    global(
        "lists.range",
        1,
        body!(meter; [Int(count @ 0..)] => meter.charge(*count as usize).map(|()| Datum::list((0..*count).map(Int)))?),
    ),
    global("sets.contains", 2, body!(meter; [List(a), List(b)] => Bool(includes(a, b, meter)?))),
    global(
        "sets.equivalent",
        2,
        body!(meter; [List(a), List(b)] => Bool(all([includes(a, b, meter), includes(b, a, meter)].into_iter())?)),
    ),
    global(
        "sets.intersects",
        2,
        body!(meter; [List(a), List(b)] => Bool(any(b.iter().map(|item| a.contains(&item, meter)))?)),
    ),
    global("optional.unwrap", 1, UNWRAP),
    method("unwrapOpt", 1, UNWRAP),
];

const UNWRAP: Body = body!([List(items)] => {
    let inner = |item| if let Optional(inner) = item { Ok(inner.as_deref().cloned()) } else { Err(NO_OVERLOAD) };
    Datum::list(items.known()?.into_iter().map(inner).collect::<Result<Vec<_>, _>>()?.into_iter().flatten())
});

fn includes<'a>(whole: &Items<'a>, part: &Items<'a>, meter: &Meter) -> Result<bool, Stop> {
    all(part.iter().map(|item| whole.contains(&item, meter)))
}

fn sum<'a>(items: &[Datum<'a>]) -> Outcome<'a> {
    match items {
        [] => Ok(Int(0)),
        [first @ (Int(_) | Uint(_) | Double(_) | Duration(_)), rest @ ..] => {
            rest.iter().try_fold(first.clone(), |sum, item| add(&sum, item))
        }
        _ => Err(NO_OVERLOAD),
    }
}

fn extreme<'a>(items: &Items<'a>, wanted: Ordering) -> Outcome<'a> {
    let mut items = items.known()?.into_iter();
    let first = items.next().ok_or(error("min or max called on an empty list"))?;
    items.try_fold(first, |best, item| Ok(if item.compare(&best)? == wanted { item } else { best }))
}

fn position<'a>(
    items: &Items<'a>,
    order: impl Iterator<Item = usize>,
    wanted: &Datum<'a>,
    meter: &Meter,
) -> Outcome<'a> {
    for at in order {
        if items.get(at).unwrap_or(Null).equals(wanted, meter)? {
            return Ok(Int(at as i64));
        }
    }
    Ok(Int(-1))
}

/// Takes each item's key, and the item.
pub fn sorted<'a>(mut keyed: Vec<(Datum<'a>, Datum<'a>)>) -> Outcome<'a> {
    for (key, _) in &keyed {
        key.clone().known()?.compare(&keyed[0].0.clone().known()?)?;
        if key.type_name() != keyed[0].0.type_name() {
            return Err(error("list elements must have the same type"));
        }
    }
    keyed.sort_by(|a, b| a.0.compare(&b.0).unwrap_or(Ordering::Equal));
    Ok(Datum::list(keyed.into_iter().map(|(_, item)| item)))
}

fn distinct<'a>(items: &Items<'a>, meter: &Meter) -> Outcome<'a> {
    let mut kept: Vec<Datum<'a>> = Vec::new();
    for item in items.iter() {
        if !any(kept.iter().map(|own| own.equals(&item, meter)))? {
            kept.push(item);
        }
    }
    Ok(Datum::list(kept))
}

fn flattened<'a>(items: &Items<'a>, depth: i64, meter: &Meter) -> Result<Vec<Datum<'a>>, Stop> {
    meter.charge(items.len())?;
    let mut flat = Vec::new();
    for item in items.iter() {
        match item {
            List(inner) if depth > 0 => flat.extend(flattened(&inner, depth - 1, meter)?),
            Unknown if depth > 0 => return Err(Stop::Unknown),
            item => flat.push(item),
        }
    }
    Ok(flat)
}
