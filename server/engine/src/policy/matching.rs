//! Decides whether a policy's `matchConstraints`, or a binding's `matchResources`, cover a request.

use super::definition::GROUP;
use super::request::{Operation, Request, Target};
use crate::kube::schema;
use crate::kube::selector::Selector;
use crate::value::Value;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// `Err` completes "kubeplan cannot tell, because".
pub type Covers = Result<bool, &'static str>;

const UNKNOWN_LABELS: &str = "the object's labels are hidden, or are known only after apply";
const UNKNOWN_NAMESPACE: &str =
    "the policy selects namespaces by their labels, and the plan does not have those of this namespace";
const UNKNOWN_NAME: &str = "the policy lists objects by name, and this object's name is not known";
const OTHER_VERSION: &str = "the policy is written for another API version of this kind";

pub struct Matcher(pub Value);

impl Matcher {
    /// Whether the rules can cover any object of this kind. It is quick, and needs no object.
    pub fn may_cover(&self, target: &Target) -> bool {
        // The API server exempts these, so that a policy can always be repaired.
        let is_exempt = target.group == GROUP && target.kind.contains("AdmissionPolicy");
        let rules = self.0.get("resourceRules").items();
        !is_exempt && (rules.is_empty() || rules.iter().any(|rule| has_resource(rule, target)))
    }

    pub fn covers(&self, request: &Request) -> Covers {
        let by_rules = |key| any(self.0.get(key).items().iter().map(|rule| self.rule_covers(rule, request)));
        let conditions = [
            if self.0.get("resourceRules").is_empty() { Ok(true) } else { by_rules("resourceRules") },
            by_rules("excludeResourceRules").map(|is_excluded| !is_excluded),
            self.selects_namespace(request),
            self.selects_object(request),
        ];
        any(conditions.into_iter().map(|holds| holds.map(|holds| !holds))).map(|has_exception| !has_exception)
    }

    fn rule_covers(&self, rule: &Value, request: &Request) -> Covers {
        let (target, names) = (&request.target, rule.get("resourceNames").items());
        if !has_resource(rule, target) {
            return Ok(false);
        }
        match request.subject().at("metadata.name") {
            _ if names.is_empty() => {}
            name @ Value::String(_) if !names.contains(name) => return Ok(false),
            Value::String(_) => {}
            _ => return Err(UNKNOWN_NAME),
        }
        let is_served = |version: &Value| {
            let api_version = format!("{}/{version}", target.group);
            schema::is_namespaced(&target.group, &target.kind).is_none()
                || schema::exact_root(api_version.trim_start_matches('/'), &target.kind).is_some()
        };
        match lists(rule, "apiVersions", &target.version) {
            false
                if self.0.get("matchPolicy").as_str() != Some("Exact")
                    && rule.get("apiVersions").items().iter().any(is_served) =>
            {
                Err(OTHER_VERSION)
            }
            is_listed => Ok(is_listed),
        }
    }

    fn selects_namespace(&self, request: &Request) -> Covers {
        let selector = Selector::structured(self.0.get("namespaceSelector"));
        let namespace = match &request.target {
            _ if selector.selects_all() => return Ok(true),
            Target { kind, group, operation, .. } if kind == "Namespace" && group.is_empty() => {
                if *operation == Operation::Delete { &request.old_object } else { &request.object }
            }
            Target { is_namespaced: false, .. } => return Ok(true),
            _ => &request.namespace_object,
        };
        let own = |key: &str| {
            if key == NAME_LABEL { Some(unless_hidden(namespace.at("metadata.name"))) } else { label(namespace, key) }
        };
        selector.matches_by(own).ok_or(UNKNOWN_NAMESPACE)
    }

    fn selects_object(&self, request: &Request) -> Covers {
        let selector = Selector::structured(self.0.get("objectSelector"));
        let sides = [&request.object, &request.old_object].into_iter().filter(|side| !side.is_null());
        any(sides.map(|side| selector.matches_by(|key| label(side, key)).ok_or(UNKNOWN_LABELS)))
    }
}

pub fn label<'v>(object: &'v Value, key: &str) -> Option<&'v Value> {
    let labels = object.at("metadata.labels");
    (!labels.is_unknown()).then(|| unless_hidden(labels.get(key)))
}

fn unless_hidden(value: &Value) -> &Value {
    if matches!(value, Value::Sensitive(..) | Value::ServerSet) { &Value::Unknown } else { value }
}

fn lists(rule: &Value, key: &str, wanted: &str) -> bool {
    rule.get(key).items().iter().filter_map(Value::as_str).any(|listed| listed == "*" || listed == wanted)
}

fn has_resource(rule: &Value, target: &Target) -> bool {
    let is_it = |listed: &str| {
        let resource = listed.strip_suffix("/*").unwrap_or(listed);
        resource == "*" || target.plurals.iter().any(|plural| plural == resource)
    };
    lists(rule, "apiGroups", &target.group)
        && lists(rule, "operations", target.operation.as_str())
        && rule.get("resources").items().iter().filter_map(Value::as_str).any(is_it)
        && rule.get("scope").as_str() != Some(if target.is_namespaced { "Cluster" } else { "Namespaced" })
}

fn any(answers: impl Iterator<Item = Covers>) -> Covers {
    let mut otherwise = Ok(false);
    for answer in answers {
        match answer {
            Ok(true) => return answer,
            Ok(false) => {}
            Err(_) => otherwise = answer,
        }
    }
    otherwise
}
