//! Builds the schema from the generated tables, and adds two facts that the tables lack: which lists are sets, and
//! where `{}` has a meaning.

use super::defaults::ServerDefaults;
use super::{Field, Holds, Kind, Shape, Type};
use crate::kube::tsv::{rows, words};

/// Lists whose order means nothing, though OpenAPI calls them atomic. None is in a pod template, where any
/// reordering replaces the pods.
const SETS: [(&str, &[&str]); 13] = [
    ("ClusterRole", &["rules"]),
    ("ClusterRoleBinding", &["subjects"]),
    ("NamedRuleWithOperations", &["apiGroups", "apiVersions", "operations", "resourceNames", "resources"]),
    ("NetworkPolicySpec", &["policyTypes"]),
    ("PersistentVolumeClaimSpec", &["accessModes"]),
    ("PersistentVolumeSpec", &["accessModes"]),
    ("PolicyRule", &["apiGroups", "nonResourceURLs", "resourceNames", "resources", "verbs"]),
    ("ResourceQuotaSpec", &["scopes"]),
    ("Role", &["rules"]),
    ("RoleBinding", &["subjects"]),
    ("RuleWithOperations", &["apiGroups", "apiVersions", "operations", "resources"]),
    ("ServiceSpec", &["externalIPs", "loadBalancerSourceRanges"]),
    ("IngressTLS", &["hosts"]),
];

/// Types for which `{}` differs from no value. For example, an empty selector selects everything, and a missing one
/// selects nothing.
const MEANINGFUL_WHEN_EMPTY: [&str; 4] =
    ["CustomResourceSubresourceStatus", "EmptyDirVolumeSource", "JSONSchemaProps", "LabelSelector"];

pub struct Tables {
    /// Sorted by name.
    pub kinds: Vec<Kind>,
    /// Sorted by id.
    pub types: Vec<Type>,
}

/// [`Holds`], with a type given by its index, because types refer to each other while they are being built.
#[derive(Debug, Clone, Copy)]
pub enum HoldsByIndex {
    Scalar(Holds),
    Object(usize),
}

pub fn tables() -> Tables {
    let fields: Vec<[&str; 6]> = rows(include_str!("../../../tables/fields.tsv")).collect();
    let by_type: Vec<&[[&str; 6]]> = fields.chunk_by(|a, b| a[0] == b[0]).collect();
    let index_of = |id: &str| by_type.binary_search_by(|rows| rows[0][0].cmp(id)).ok();

    let build = |(number, rows): (usize, &&[[&'static str; 6]])| {
        let id = rows[0][0];
        Type { id, name: short_name(id), number, fields: rows.iter().map(|row| field(*row, index_of)).collect() }
    };
    let mut types: Vec<Type> = by_type.iter().enumerate().map(build).collect();
    for [id, name, fact, value, kinds] in rows(include_str!("../../../tables/defaults.tsv")) {
        let field = index_of(id).and_then(|at| types[at].fields.iter_mut().find(|field| field.name == name));
        if let Some(field) = field {
            field.defaults.add_row(fact, value, kinds);
            field.empty_matters &= !field.defaults.drops_zero;
        }
    }
    debug_assert!(types.is_sorted_by_key(|it| it.id));

    let kinds = rows(include_str!("../../../tables/kinds.tsv")).filter_map(|[name, api_version, scope, id]| {
        Some(Kind { name, api_version, namespaced: scope == "namespace", root: index_of(id)? })
    });
    Tables { kinds: kinds.collect(), types }
}

fn field(row: [&'static str; 6], index_of: impl Fn(&str) -> Option<usize>) -> Field {
    let [id, name, shape, holds, keys, flags] = row;
    let owner = short_name(id);
    let shape = match shape {
        "list" => Shape::List,
        "map" => Shape::Map,
        _ => Shape::Single,
    };
    let is_listed_set = shape == Shape::List && SETS.iter().any(|(of, names)| *of == owner && names.contains(&name));
    Field {
        name,
        shape,
        keys: words(keys).collect(),
        is_set: is_listed_set || flags.contains("set"),
        is_atomic: flags.contains("atomic") || shape == Shape::List && keys.is_empty() && !flags.contains("set"),
        is_bytes: holds == "bytes",
        owner,
        holds: match holds {
            "string" | "bytes" => HoldsByIndex::Scalar(Holds::String),
            "integer" => HoldsByIndex::Scalar(Holds::Integer),
            "number" => HoldsByIndex::Scalar(Holds::Number),
            "boolean" => HoldsByIndex::Scalar(Holds::Boolean),
            "quantity" => HoldsByIndex::Scalar(Holds::Quantity),
            "int-or-string" => HoldsByIndex::Scalar(Holds::IntOrString),
            id => index_of(id).map_or(HoldsByIndex::Scalar(Holds::Any), HoldsByIndex::Object),
        },
        empty_matters: MEANINGFUL_WHEN_EMPTY.contains(&short_name(holds))
            || (owner, name) == ("CustomResourceSubresources", "status"),
        defaults: ServerDefaults::default(),
    }
}

fn short_name(id: &'static str) -> &'static str {
    id.rsplit('.').next().unwrap_or(id)
}
