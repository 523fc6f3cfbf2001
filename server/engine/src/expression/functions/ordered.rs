//! Quantities and semantic versions, which share their methods for comparing.

use std::cmp::Ordering;

use super::super::datum::Datum::{self, *};
use super::super::datum::{NO_OVERLOAD, Outcome, Stop, error};
use super::conversions::converted;
use super::operators::fits;
use super::{Function, body, global, method};
use crate::kube::quantity::{Quantity as Amount, split_suffix};

const ONE: i128 = Amount::ONE.0;

pub static ALL: &[Function] = &[
    method("compareTo", 2, body!([a, b] => Int(order(a, b)? as i64))),
    method("isLessThan", 2, body!([a, b] => Bool(order(a, b)?.is_lt()))),
    method("isGreaterThan", 2, body!([a, b] => Bool(order(a, b)?.is_gt()))),
    global("quantity", 1, body!([Text(text)] => quantity(text)?)),
    global("isQuantity", 1, body!([Text(text)] => Bool(quantity(text).is_ok()))),
    global("sign", 1, body!([Quantity(amount, _)] => Int(amount.0.signum() as i64))),
    method("isInteger", 1, body!([amount @ Quantity(..)] => Bool(integer(amount).is_some()))),
    method(
        "asInteger",
        1,
        body!([amount @ Quantity(..)] => Int(integer(amount).ok_or(error("cannot convert value to integer"))?)),
    ),
    method("asApproximateFloat", 1, body!([Quantity(amount, _)] => Double(amount.0 as f64 / ONE as f64))),
    method("add", 2, body!([a, b] => combined(a, b, i128::checked_add)?)),
    method("sub", 2, body!([a, b] => combined(a, b, i128::checked_sub)?)),
    global("semver", 1, body!([Text(text)] => version(text, false)?)),
    global("semver", 2, body!([Text(text), Bool(is_lenient)] => version(text, *is_lenient)?)),
    global("isSemver", 1, body!([Text(text)] => Bool(version(text, false).is_ok()))),
    global("isSemver", 2, body!([Text(text), Bool(is_lenient)] => Bool(version(text, *is_lenient).is_ok()))),
    method("major", 1, body!([Version(version)] => Int(version.major as i64))),
    method("minor", 1, body!([Version(version)] => Int(version.minor as i64))),
    method("patch", 1, body!([Version(version)] => Int(version.patch as i64))),
];

fn order(a: &Datum<'_>, b: &Datum<'_>) -> Result<Ordering, Stop> {
    match (a, b) {
        (Quantity(a, _), Quantity(b, _)) => Ok(a.cmp(b)),
        (Version(a), Version(b)) => Ok(a.cmp_precedence(b)),
        _ => Err(NO_OVERLOAD),
    }
}

fn quantity<'a>(text: &str) -> Outcome<'a> {
    let amount = Amount::parse(text).filter(|_| text.trim() == text).ok_or(error("not a quantity"))?;
    // The API server goes by how the amount is written, so `1000m` is no integer.
    let (number, unit) = split_suffix(text);
    let decimals = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let last_digit =
        Amount::parse(&format!("{}{unit}", if decimals == 0 { "1".into() } else { format!("0.{:0>decimals$}", 1) }));
    Ok(Quantity(amount, last_digit.is_some_and(|it| it.0 % ONE == 0)))
}

fn integer(amount: &Datum<'_>) -> Option<i64> {
    if let Quantity(amount, true) = amount { i64::try_from(amount.0 / ONE).ok() } else { None }
}

fn combined<'a>(a: &Datum<'a>, b: &Datum<'a>, operation: fn(i128, i128) -> Option<i128>) -> Outcome<'a> {
    let (a, b, is_integer) = match (a, b) {
        (Quantity(a, is_one), Quantity(b, is_other)) => (a.0, b.0, *is_one && *is_other),
        (Quantity(a, is_integer), Int(b)) => (a.0, i128::from(*b) * ONE, *is_integer),
        _ => return Err(NO_OVERLOAD),
    };
    Ok(Quantity(Amount(fits(operation(a, b))?), is_integer))
}

/// A lenient version may begin with `v`, have leading zeros, and lack its last numbers.
fn version<'a>(text: &str, is_lenient: bool) -> Outcome<'a> {
    let mut parts: Vec<&str> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').collect();
    parts.resize(3, "0");
    for part in &mut parts {
        while part.starts_with('0') && part[1..].starts_with(|it: char| it.is_ascii_digit()) {
            *part = &part[1..];
        }
    }
    Ok(Version(converted(semver::Version::parse(&if is_lenient { parts.join(".") } else { text.into() }))?.into()))
}
