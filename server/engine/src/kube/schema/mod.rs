//! The schema of Kubernetes' built-in kinds: their fields, types, list keys and defaults. Start at [`root`], and follow
//! [`Type::field`] and [`Field::inner`] down. `load` builds the schema on first use, and `defaults` says what the API
//! server fills in.

mod defaults;
mod load;

use std::sync::LazyLock;

use crate::value::Value;

static TABLES: LazyLock<load::Tables> = LazyLock::new(load::tables);

/// The type of an object. If the tables lack its API version, this is the type of the kind's newest version.
pub fn root(api_version: &str, kind: &str) -> Option<&'static Type> {
    exact_root(api_version, kind).or_else(|| Some(&TABLES.types[in_group(group_of(api_version), kind)?.root]))
}

/// The type of an object, only if the tables describe exactly this API version.
pub fn exact_root(api_version: &str, kind: &str) -> Option<&'static Type> {
    versions(kind).find(|known| known.api_version == api_version).map(|known| &TABLES.types[known.root])
}

/// Each API version in the tables, with each of its kinds.
pub fn kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLES.kinds.iter().map(|known| (known.api_version, known.name))
}

/// `None` for a kind that is not built in.
pub fn is_namespaced(group: &str, kind: &str) -> Option<bool> {
    in_group(group, kind).map(|known| known.namespaced)
}

/// The built-in kind of this name, in any case, and its newest API version.
pub fn newest_version(kind: &str) -> Option<(&'static str, &'static str)> {
    TABLES
        .kinds
        .iter()
        .rfind(|known| known.name.eq_ignore_ascii_case(kind))
        .map(|known| (known.name, known.api_version))
}

/// Whether every cluster has this namespace.
pub fn is_system_namespace(name: &str) -> bool {
    ["default", "kube-node-lease", "kube-public", "kube-system"].contains(&name)
}

/// Looks a type up by its id in the tables, such as `core.v1.PodSpec`.
pub(crate) fn type_by_id(id: &str) -> Option<&'static Type> {
    TABLES.types.binary_search_by(|known| known.id.cmp(id)).ok().map(|at| &TABLES.types[at])
}

fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

fn versions(kind: &str) -> impl Iterator<Item = &'static Kind> {
    let first = TABLES.kinds.partition_point(|known| known.name < kind);
    TABLES.kinds[first..].iter().take_while(move |known| known.name == kind)
}

/// The `extensions` group held early versions of kinds that have since moved.
fn in_group(group: &str, kind: &str) -> Option<&'static Kind> {
    versions(kind).filter(|known| group == "extensions" || group_of(known.api_version) == group).last()
}

struct Kind {
    name: &'static str,
    api_version: &'static str,
    namespaced: bool,
    root: usize,
}

#[derive(Debug)]
pub struct Type {
    /// Such as `core.v1.PodSpec`.
    id: &'static str,
    name: &'static str,
    number: usize,
    fields: Vec<Field>,
}

impl Type {
    /// The type's index among all types, which other tables use as a key.
    pub(crate) fn number(&self) -> usize {
        self.number
    }

    /// Kubernetes' own name for it, such as `PodSpec`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn field(&'static self, name: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// In the order of their names.
    pub fn fields(&'static self) -> &'static [Field] {
        &self.fields
    }
}

/// Whether a field holds one value, a list or a map.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Single,
    List,
    /// A map whose keys the user chooses, such as `labels`.
    Map,
}

/// What a field holds, or each item or entry of it.
#[derive(Debug, Clone, Copy)]
pub enum Holds {
    String,
    Integer,
    Number,
    Boolean,
    Quantity,
    IntOrString,
    Any,
    Object(&'static Type),
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    /// The fields that identify an item of the list; empty where items have no identity.
    pub keys: Vec<&'static str>,
    /// The order of the list means nothing.
    pub is_set: bool,
    /// Server-side apply replaces the value whole, and one field manager owns all of it.
    pub is_atomic: bool,
    /// Its strings are base64.
    pub is_bytes: bool,
    owner: &'static str,
    holds: load::HoldsByIndex,
    empty_matters: bool,
    defaults: defaults::ServerDefaults,
}

impl Field {
    pub fn holds(&self) -> Holds {
        match self.holds {
            load::HoldsByIndex::Scalar(scalar) => scalar,
            load::HoldsByIndex::Object(index) => Holds::Object(&TABLES.types[index]),
        }
    }

    /// The type of the object, or objects, that it holds.
    pub fn inner(&self) -> Option<&'static Type> {
        match self.holds() {
            Holds::Object(inner) => Some(inner),
            _ => None,
        }
    }

    /// Whether `{}` here differs from leaving the field out.
    pub fn empty_matters(&self) -> bool {
        self.empty_matters
    }

    /// What the server fills in, whatever the kind and the other fields.
    pub fn default(&self) -> Option<&Value> {
        self.defaults.default.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(api_version: &str, kind: &str, dotted: &str) -> &'static Field {
        let (parents, last) = dotted.rsplit_once('.').unwrap();
        let owner = parents.split('.').try_fold(root(api_version, kind).unwrap(), |at, name| at.field(name)?.inner());
        owner.unwrap().field(last).unwrap()
    }

    fn in_pod(dotted: &str) -> &'static Field {
        field("apps/v1", "Deployment", &format!("spec.template.spec.{dotted}"))
    }

    fn json(text: &str) -> Value {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn knows_scopes_keys_and_types() {
        assert_eq!(is_namespaced("apps", "Deployment"), Some(true));
        assert_eq!(is_namespaced("", "Namespace"), Some(false));
        assert_eq!(is_namespaced("serving.knative.dev", "Service"), None);
        assert_eq!(in_pod("containers.ports").keys, ["containerPort", "protocol"]);
        assert!(matches!(in_pod("containers.resources.limits").holds(), Holds::Quantity));
        assert!(field("v1", "PersistentVolumeClaim", "spec.accessModes").is_set);
        assert!(!in_pod("containers.args").is_set);
    }

    #[test]
    fn an_older_version_borrows_the_newest_types() {
        assert_eq!(root("batch/v1beta1", "CronJob").unwrap().name(), "CronJob");
        assert!(exact_root("batch/v1beta1", "CronJob").is_none());
        field("autoscaling/v2beta2", "HorizontalPodAutoscaler", "spec.metrics");
    }

    #[test]
    fn a_zero_is_a_default_only_where_the_server_drops_it() {
        let is_default = |dotted, value| in_pod(dotted).is_default_in("", &json(value), &Value::Null);
        assert!(is_default("hostNetwork", "false"));
        assert!(is_default("containers.livenessProbe.periodSeconds", "10"));
        assert!(is_default("containers.livenessProbe.periodSeconds", "0"));
        assert!(!is_default("containers.securityContext.allowPrivilegeEscalation", "false"));
        assert!(!is_default("terminationGracePeriodSeconds", "0"));
    }

    #[test]
    fn some_defaults_follow_from_other_fields() {
        let policy = in_pod("containers.imagePullPolicy");
        assert!(policy.is_default_in("", &"Always".into(), &json(r#"{"image": "registry:5000/web"}"#)));
        assert!(policy.is_default_in("", &"IfNotPresent".into(), &json(r#"{"image": "web@sha256:ab"}"#)));
        assert!(!policy.is_default_in("", &"Always".into(), &json(r#"{"image": "web:1"}"#)));
        assert!(field("v1", "Service", "spec.ports.targetPort").is_default_in(
            "",
            &80.into(),
            &json(r#"{"port": 80}"#)
        ));
    }

    #[test]
    fn an_object_of_defaults_is_a_default() {
        let strategy = field("apps/v1", "Deployment", "spec.strategy");
        assert!(strategy.is_default_in("", &json(r#"{"rollingUpdate": {"maxSurge": "25%"}}"#), &Value::Null));
        assert!(!strategy.is_default_in("", &json(r#"{"type": "Recreate"}"#), &Value::Null));
        assert!(!in_pod("volumes.emptyDir").is_default_in("", &json("{}"), &Value::Null));
        assert!(in_pod("volumes.emptyDir").empty_matters());
        assert!(field("policy/v1", "PodDisruptionBudget", "spec.selector").empty_matters());
    }
}
