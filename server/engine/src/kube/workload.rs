//! Finds the pod template and the containers of a workload, whatever its kind.

use crate::report::{Path, Shown, Step};
use crate::value::Value;

/// The dotted path of a kind's pod template. A Pod is its own template.
pub fn template_path(kind: &str) -> Option<&'static str> {
    match kind {
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "ReplicationController" | "Job" => {
            Some("spec.template")
        }
        "CronJob" => Some("spec.jobTemplate.spec.template"),
        "Pod" => Some(""),
        _ => None,
    }
}

/// An object's pod template. A custom resource counts too, if it has containers under `spec.template`.
#[derive(Clone, Copy)]
pub struct Pods<'a> {
    pub template: &'a Value,
    template_path: &'static str,
}

impl<'a> Pods<'a> {
    pub fn of(object: &'a Value) -> Option<Self> {
        let path = template_path(object.get("kind").as_str()?).unwrap_or("spec.template");
        let template = object.at(path);
        (!template.at("spec.containers").is_null()).then_some(Pods { template, template_path: path })
    }

    pub fn spec(self) -> &'a Value {
        self.template.at("spec")
    }

    pub fn labels(self) -> &'a Value {
        self.template.at("metadata.labels")
    }

    /// The path from the object's root to a dotted field of the template.
    pub fn path(self, dotted: &str) -> Path {
        Path::dotted(&format!("{}.{dotted}", self.template_path))
    }

    /// Init containers and containers, each with the name of its list.
    pub fn containers(self) -> impl Iterator<Item = (&'static str, &'a Value)> {
        let listed = move |list: &'static str| self.spec().get(list).items().iter().map(move |item| (list, item));
        listed("initContainers").chain(listed("containers"))
    }

    pub fn container_path(self, list: &str, container: &Value) -> Path {
        self.path("spec").with(list).with(named(container))
    }
}

/// The step to a list item that has a `name`.
pub fn named(item: &Value) -> Step {
    Step::Item([("name".into(), Shown::String(item.get("name").to_string().into()))].into())
}
