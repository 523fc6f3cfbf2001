//! A request to the API server, as a policy sees it.

use crate::value::{Map, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    pub fn as_str(self) -> &'static str {
        match self {
            Operation::Create => "CREATE",
            Operation::Update => "UPDATE",
            Operation::Delete => "DELETE",
        }
    }
}

/// What a policy's `resourceRules` look at.
#[derive(Clone)]
pub struct Target {
    pub operation: Operation,
    pub group: String,
    pub version: String,
    pub kind: String,
    /// Such as `deployments`. If nothing has told the plural of a custom kind, these are the usual ones.
    pub plurals: Vec<String>,
    pub is_namespaced: bool,
}

pub struct Request {
    pub target: Target,
    /// With the API server's defaults. `Null` for a delete.
    pub object: Value,
    /// `Null` for a create.
    pub old_object: Value,
    /// `Null` for a cluster-scoped object.
    pub namespace_object: Value,
    /// False for a custom resource whose CRD is not known, since the CRD may fill in what is absent.
    pub has_defaults: bool,
    /// The variable `request`.
    pub(super) attributes: Value,
}

impl Request {
    pub fn new(target: Target, object: Value, old_object: Value, namespace_object: Value, has_defaults: bool) -> Self {
        let text = |text: &String| Value::from(text.as_str());
        let of_group = |key, name| {
            Value::Map(Map::from_iter([
                ("group", text(&target.group)),
                ("version", text(&target.version)),
                (key, name),
            ]))
        };
        let kind = of_group("kind", text(&target.kind));
        let resource =
            of_group("resource", if let [plural] = &target.plurals[..] { text(plural) } else { Value::Unknown });
        let metadata = if object.is_null() { &old_object } else { &object }.at("metadata");
        let attributes = [
            ("dryRun", false.into()),
            ("kind", kind.clone()),
            ("name", metadata.at("name").clone()),
            ("namespace", metadata.at(if target.kind == "Namespace" { "name" } else { "namespace" }).clone()),
            ("operation", target.operation.as_str().into()),
            ("options", Value::Unknown),
            ("requestKind", kind),
            ("requestResource", resource.clone()),
            ("resource", resource),
            ("uid", "".into()),
            ("userInfo", Value::Unknown),
        ];
        let attributes = Value::Map(attributes.into_iter().filter(|(_, value)| !value.is_null()).collect());
        Request { target, object, old_object, namespace_object, has_defaults, attributes }
    }

    /// The new object, or the old one of a delete.
    pub fn subject(&self) -> &Value {
        if self.object.is_null() { &self.old_object } else { &self.object }
    }
}
