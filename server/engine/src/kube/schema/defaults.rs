//! What the API server stores for a field that is left out. Fixed defaults come from `defaults.tsv`, and the defaults
//! that depend on other fields are written out here.

use std::borrow::Cow;

use super::{Field, Holds, Shape};
use crate::kube::quantity::Quantity;
use crate::kube::tsv::words;
use crate::value::Value;

/// One field's rows of `defaults.tsv`.
#[derive(Debug, Default)]
pub struct ServerDefaults {
    pub default: Option<Value>,
    /// A default that only some kinds get: a Job's, but not that of a CronJob's template.
    default_in_kinds: Option<(Value, &'static str)>,
    /// In at least one kind, the server derives the default from other fields.
    varies: bool,
    /// The server treats `""`, `0`, `false` or `{}` as if the field were left out.
    pub drops_zero: bool,
}

impl ServerDefaults {
    pub fn add_row(&mut self, fact: &str, value: &str, kinds: &'static str) {
        match fact {
            "zero" => self.drops_zero = true,
            "default" if kinds.is_empty() => self.default = serde_json::from_str(value).ok(),
            "default" => self.default_in_kinds = serde_json::from_str(value).ok().map(|value| (value, kinds)),
            _ => self.varies = true,
        }
    }
}

impl Field {
    /// Whether the server stores nothing for this value.
    pub fn is_dropped(&self, value: &Value) -> bool {
        match value {
            Value::List(_) | Value::Map(_) => self.shape != Shape::Single && value.is_empty(),
            _ => self.defaults.drops_zero && is_zero(value),
        }
    }

    /// Whether this is a `false` that the server stores, but that means the same as leaving the field out.
    pub fn is_redundant_false(&self, value: &Value) -> bool {
        value.as_bool() == Some(false)
            && ["hostProcess", "immutable", "manualSelector", "optional", "readOnly"].contains(&self.name)
    }

    /// Whether the server treats `{}` in this field as if the field were left out.
    pub fn is_there_when_empty(&self) -> bool {
        self.defaults.drops_zero
    }

    /// Whether the server ever fills the field in.
    pub fn has_default(&self) -> bool {
        self.defaults.default.is_some() || self.defaults.default_in_kinds.is_some() || self.defaults.varies
    }

    /// Whether leaving the field out of `parent` gives the server the same object as this value does.
    pub fn is_default_in(&self, kind: &str, value: &Value, parent: &Value) -> bool {
        match (value.plain(), self.holds()) {
            (Value::Null | Value::ServerSet, _) => true,
            (Value::Unknown, _) => false,
            (Value::Map(map), Holds::Object(inner)) if self.shape == Shape::Single => {
                let is_there_anyway = self.defaults.drops_zero || self.filled_in(kind, parent).is_some();
                let is_default = |(name, member): (&str, &Value)| {
                    inner.field(name).is_some_and(|field| field.is_default_in(kind, member, value))
                };
                is_there_anyway && map.iter().all(is_default)
            }
            (value, _) if self.shape != Shape::Single && value.is_empty() => true,
            (value, _) if self.defaults.drops_zero && is_zero(value) => true,
            (value, holds) => self.filled_in(kind, parent).is_some_and(|filled| match holds {
                Holds::Quantity => Quantity::of(value) == Quantity::of(&filled),
                _ => value == filled.plain(),
            }),
        }
    }

    /// What the server stores when the field is left out of `parent`, if that is known.
    pub fn filled_in<'a>(&'a self, kind: &str, parent: &'a Value) -> Option<Cow<'a, Value>> {
        if let Some(default) = &self.defaults.default {
            return Some(Cow::Borrowed(default));
        }
        match &self.defaults.default_in_kinds {
            Some((default, kinds)) if words(kinds).any(|own| own == kind) => Some(Cow::Borrowed(default)),
            _ if self.defaults.varies => self.derived(kind, parent),
            _ => None,
        }
    }

    /// The defaults that depend on sibling fields.
    fn derived<'a>(&self, kind: &str, parent: &'a Value) -> Option<Cow<'a, Value>> {
        let beside = |name| Some(parent.get(name)).filter(|value| !value.is_empty()).map(Cow::Borrowed);
        let type_is = |names: &[&str], default| names.contains(&parent.get("type").as_str().unwrap_or(default));
        let lacks = |name| parent.get(name).is_empty();
        let nothing_set = || Value::Map(Default::default());
        let value = match (self.owner, self.name) {
            ("Container", "imagePullPolicy") => pull_policy(parent.get("image").as_str()?).into(),
            ("PodSpec", "serviceAccount") => return beside("serviceAccountName"),
            ("ServicePort", "targetPort") => return beside("port"),
            ("ResourceRequirements", "requests") if kind == "Pod" => return beside("limits"),
            ("LimitRangeItem", "default") if type_is(&["Container"], "") => return beside("max"),
            ("DeploymentStrategy" | "DaemonSetUpdateStrategy", "rollingUpdate") => {
                type_is(&["RollingUpdate"], "RollingUpdate").then(nothing_set)?
            }
            ("StatefulSetUpdateStrategy", "rollingUpdate") if lacks("type") => nothing_set(),
            ("ServiceSpec", "allocateLoadBalancerNodePorts") if type_is(&["LoadBalancer"], "") => true.into(),
            ("ServiceSpec", "externalTrafficPolicy") if type_is(&["LoadBalancer", "NodePort"], "") => "Cluster".into(),
            ("ServiceSpec", "internalTrafficPolicy") if !type_is(&["ExternalName"], "") => "Cluster".into(),
            ("ServiceSpec", "ipFamilyPolicy") if !type_is(&["ExternalName"], "") => "SingleStack".into(),
            ("ServiceSpec", "sessionAffinityConfig") => {
                (parent.get("sessionAffinity").as_str() == Some("ClientIP")).then(nothing_set)?
            }
            ("SessionAffinityConfig", "clientIP") => nothing_set(),
            ("ClientIPConfig", "timeoutSeconds") => 10_800.into(),
            ("JobSpec", "backoffLimit") if kind == "Job" && lacks("backoffLimitPerIndex") => 6.into(),
            ("JobSpec", "completions") if kind == "Job" && lacks("parallelism") => 1.into(),
            ("JobSpec", "podReplacementPolicy") if kind == "Job" => {
                if lacks("podFailurePolicy") { "TerminatingOrFailed" } else { "Failed" }.into()
            }
            ("NetworkPolicySpec", "policyTypes") => {
                let types: &[&str] = if lacks("egress") { &["Ingress"] } else { &["Ingress", "Egress"] };
                Value::List(types.iter().map(|name| Value::from(*name)).collect())
            }
            ("Subject", "apiGroup") if parent.get("kind").as_str()? != "ServiceAccount" => {
                "rbac.authorization.k8s.io".into()
            }
            ("CustomResourceDefinitionNames", "listKind") => format!("{}List", parent.get("kind").as_str()?)[..].into(),
            ("CustomResourceDefinitionNames", "singular") => parent.get("kind").as_str()?.to_lowercase()[..].into(),
            _ => return None,
        };
        Some(Cow::Owned(value))
    }
}

fn is_zero(value: &Value) -> bool {
    value.as_str() == Some("") || value.as_bool() == Some(false) || value.as_i64() == Some(0)
}

fn pull_policy(image: &str) -> &'static str {
    let (name, is_pinned) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    match name.rsplit('/').next().and_then(|last| last.split_once(':')) {
        Some((_, "latest")) => "Always",
        None if !is_pinned => "Always",
        _ => "IfNotPresent",
    }
}
