//! Reads the two tables about cloud resource types. `types.tsv` says what is lost with each type, and `conditions.tsv`
//! lists the attributes that change what a delete does.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::kube::tsv;
use crate::predict::PredictedChange;
use crate::report::{Effect, Route};
use crate::value::Value;

/// What kind of resource a type is, which decides what is lost with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Cluster,
    /// A database, a bucket, a disk, a queue.
    Store,
    Key,
    /// A project, an account or a resource group.
    Project,
    Network,
    /// A DNS zone.
    Zone,
    /// A node pool.
    Nodes,
    Machines,
    /// What carries, routes or admits traffic.
    Traffic,
    Address,
    Identity,
    /// Anything that the table does not list.
    Other,
    /// An option of another resource.
    Setting,
    /// A resource whose loss raises no finding, such as a `random_id`.
    Negligible,
}

/// What a condition does to a delete.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeleteEffect {
    /// The resource stays, unmanaged.
    Abandons,
    /// The delete is refused.
    Blocks,
    /// Less is lost than the category suggests.
    Mitigates,
    /// The condition only adds its sentence to the finding.
    Informs,
}

pub struct Type {
    pub category: Category,
    /// The attributes by which others refer to the resource, besides `id`, `arn` and `self_link`.
    identifiers: &'static str,
}

pub struct Condition {
    types: &'static str,
    pub attribute: &'static str,
    pub value: &'static str,
    pub effect: DeleteEffect,
    pub sentence: &'static str,
}

struct Types {
    exact: HashMap<&'static str, Type>,
    patterns: Vec<(&'static str, Type)>,
}

static TYPES: LazyLock<Types> = LazyLock::new(|| {
    let row = |[name, category, identifiers]: [&'static str; 3]| {
        let category = match category {
            "cluster" => Category::Cluster,
            "store" => Category::Store,
            "key" => Category::Key,
            "project" => Category::Project,
            "network" => Category::Network,
            "zone" => Category::Zone,
            "nodes" => Category::Nodes,
            "machines" => Category::Machines,
            "traffic" => Category::Traffic,
            "address" => Category::Address,
            "identity" => Category::Identity,
            "other" => Category::Other,
            "setting" => Category::Setting,
            "negligible" => Category::Negligible,
            _ => panic!("types.tsv has no category {category}"),
        };
        (name, Type { category, identifiers })
    };
    let (patterns, exact): (Vec<_>, Vec<_>) =
        tsv::rows(include_str!("types.tsv")).map(row).partition(|(name, _)| name.contains('*'));
    Types { exact: exact.into_iter().collect(), patterns }
});

static CONDITIONS: LazyLock<Vec<Condition>> = LazyLock::new(|| {
    let row = |[types, attribute, value, effect, sentence]: [&'static str; 5]| {
        let effect = match effect {
            "abandons" => DeleteEffect::Abandons,
            "blocks" => DeleteEffect::Blocks,
            "mitigates" => DeleteEffect::Mitigates,
            "informs" => DeleteEffect::Informs,
            _ => panic!("conditions.tsv has no effect {effect}"),
        };
        Condition { types, attribute, value, effect, sentence }
    };
    tsv::rows(include_str!("conditions.tsv")).map(row).collect()
});

fn matches(pattern: &str, name: &str) -> bool {
    pattern.split_once('*').map_or(pattern == name, |(start, end)| name.starts_with(start) && name.ends_with(end))
}

fn type_of(resource_type: &str) -> &'static Type {
    static UNLISTED: Type = Type { category: Category::Other, identifiers: "" };
    let by_pattern = || TYPES.patterns.iter().find(|(pattern, _)| matches(pattern, resource_type)).map(|(_, row)| row);
    TYPES.exact.get(resource_type).or_else(by_pattern).unwrap_or(&UNLISTED)
}

/// None for Kubernetes objects and data sources.
pub fn category_of(change: &PredictedChange) -> Option<Category> {
    (change.route == Route::Other && !change.resource.is_data).then(|| type_of(&change.resource.resource_type).category)
}

/// The conditions that hold for the resource as it is now.
pub fn conditions(change: &PredictedChange) -> impl Iterator<Item = &'static Condition> {
    let holds = |condition: &&Condition| {
        let value = attribute(change.before(), condition.attribute).scalar_text().unwrap_or_default();
        matches(condition.types, &change.resource.resource_type)
            && (value == condition.value || condition.value == "*" && !value.is_empty())
    };
    CONDITIONS.iter().filter(holds)
}

/// Whether the apply deletes the resource, for good or to create it again.
pub fn is_lost(change: &PredictedChange) -> bool {
    matches!(change.effect, Effect::Delete | Effect::Replace)
        && !conditions(change).any(|condition| condition.effect == DeleteEffect::Abandons)
}

/// The value at a dotted path. A nested block, which the plan holds as a list, is read through its first item.
pub fn attribute<'a>(attributes: &'a Value, dotted: &str) -> &'a Value {
    dotted.split('.').fold(attributes, |value, name| value.items().first().unwrap_or(value).at(name))
}

/// The texts by which others name the resource.
pub fn identifiers(change: &PredictedChange) -> impl Iterator<Item = &str> {
    let own = tsv::words(type_of(&change.resource.resource_type).identifiers);
    let values =
        ["id", "arn", "self_link"].into_iter().chain(own).filter_map(|name| change.before().get(name).as_str());
    values.flat_map(|value| value.split(',')).map(|value| value.trim_end_matches('.')).filter(|value| value.len() >= 3)
}

#[cfg(test)]
mod tests {
    use super::{CONDITIONS, Category, DeleteEffect, TYPES, type_of};

    #[test]
    fn no_type_is_listed_twice_and_every_condition_has_its_sentence() {
        let rows = crate::kube::tsv::rows::<1>(include_str!("types.tsv")).count();
        assert_eq!(TYPES.exact.len() + TYPES.patterns.len(), rows);
        assert!(
            CONDITIONS
                .iter()
                .all(|condition| condition.sentence.ends_with('.') || condition.effect == DeleteEffect::Blocks)
        );
    }

    #[test]
    fn an_exact_row_comes_before_a_pattern() {
        let names = ["scaleway_object_bucket", "google_compute_backend_bucket", "aws_s3_bucket_object", "made_up"];
        assert_eq!(
            names.map(|name| type_of(name).category),
            [Category::Store, Category::Other, Category::Negligible, Category::Other]
        );
    }
}
