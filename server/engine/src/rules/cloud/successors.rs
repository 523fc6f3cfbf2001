//! Finds a cloud resource that the plan deletes at one address and creates at another, as it does when the code is renamed
//! without a `moved` block.

use foldhash::HashMap;

use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::Route;
use crate::rules::Context;
use crate::value::Value;

const NAMES: [&str; 6] = ["identifier", "cluster_identifier", "node_group_name", "name", "bucket", "account_id"];
/// A name is unique only within these.
const SCOPES: [&str; 9] = [
    "bucket",
    "cluster",
    "cluster_name",
    "instance",
    "location",
    "project",
    "region",
    "resource_group_name",
    "zone_id",
];

/// The resources that the plan creates, by their type and name.
pub struct Successors<'a>(HashMap<(&'a str, &'a str), Vec<&'a PredictedChange>>);

impl<'a> Successors<'a> {
    pub fn in_plan(context: &Context<'a>) -> Self {
        let mut created: HashMap<_, Vec<_>> = HashMap::default();
        for change in context.acted_on().filter(|it| it.route == Route::Other && it.operation == Operation::Create) {
            key(change, change.after()).into_iter().for_each(|key| created.entry(key).or_default().push(change));
        }
        Successors(created)
    }

    pub fn of(&self, lost: &'a PredictedChange) -> Option<&'a PredictedChange> {
        if lost.operation != Operation::Delete || lost.resource.deposed.is_some() {
            return None;
        }
        let [only] = self.0.get(&key(lost, lost.before())?)?[..] else { return None };
        let agrees = |scope: &&str| {
            lost.before().get(scope).as_str().zip(only.after().get(scope).as_str()).is_none_or(|(old, new)| old == new)
        };
        SCOPES.iter().all(agrees).then_some(only)
    }
}

fn key<'a>(change: &'a PredictedChange, attributes: &'a Value) -> Option<(&'a str, &'a str)> {
    let name = NAMES.iter().find_map(|name| attributes.get(name).as_str().filter(|it| !it.is_empty()))?;
    Some((&change.resource.resource_type, name))
}
