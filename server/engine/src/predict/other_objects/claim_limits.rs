//! Checks the size of each PersistentVolumeClaim against the LimitRanges in its namespace.

use std::cmp::Ordering;

use crate::diff::DiffedChange;
use crate::kube::quantity::Quantity;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::{Path, code};
use crate::value::Value;

const SIZE: &str = "spec.resources.requests.storage";

/// `members` are the objects of one namespace.
pub fn problems(members: &[&DiffedChange]) -> Vec<(usize, Problem)> {
    let of_range = |range: &'_ DiffedChange| {
        let claims = members.iter().filter(|it| it.is("", "PersistentVolumeClaim"));
        let written = claims.filter(|claim| {
            claim.operation != Operation::Keep && claim.operation != Operation::Update || claim.changes(SIZE)
        });
        written.filter_map(|claim| Some((claim.index, problem(range, claim.after().at(SIZE))?))).collect::<Vec<_>>()
    };
    members.iter().copied().filter(|it| it.is("", "LimitRange")).flat_map(of_range).collect()
}

fn problem(range: &DiffedChange, size: &Value) -> Option<Problem> {
    let (words, bound) = broken_bound(range.after(), size)?;
    let description = format!("is {}, {words} of {} in {}", code(size), code(bound), range.label());
    let doubt = broken_bound(range.before(), size).is_none().then_some(Doubt::Possible);
    Some(
        Problem::new(
            ProblemKind::Invalid,
            Path::dotted(SIZE),
            description,
            "Change the claim's size, or change the LimitRange first.",
        )
        .doubted(doubt),
    )
}

fn broken_bound<'a>(range: &'a Value, size: &Value) -> Option<(&'static str, &'a Value)> {
    let mut limits = range.at("spec.limits").items().iter();
    let limit = limits.find(|limit| limit.get("type").as_str() == Some("PersistentVolumeClaim"))?;
    let bounds =
        [("min.storage", Ordering::Less, "below the minimum"), ("max.storage", Ordering::Greater, "above the maximum")];
    bounds.into_iter().find_map(|(bound, side, words)| {
        (Quantity::of(size)?.cmp(&Quantity::of(limit.at(bound))?) == side).then_some((words, limit.at(bound)))
    })
}
