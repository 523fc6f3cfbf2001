//! Models the cases in which the kubernetes provider does not pass a typed resource's attributes on unchanged. They
//! come from the `expand` functions in the provider's source.

use super::{Request, remove};
use crate::kube::workload::{named, template_path};
use crate::objects::{Problem, ProblemKind};
use crate::report::{Path, code};
use crate::value::Value;

/// A metric target's types, and the one amount that is sent for each.
const TARGETS: [(&str, &str); 3] =
    [("AverageValue", "averageValue"), ("Utilization", "averageUtilization"), ("Value", "value")];

pub fn expanded(body: &Value) -> Request {
    let mut request = Request { object: body.clone(), problems: Vec::new() };
    let kind = body.get("kind").as_str().unwrap_or_default();
    let object = &mut request.object;
    match kind {
        "CronJob" => request.job("spec.jobTemplate.spec"),
        "EndpointSlice" => each(object, "ports").for_each(|port| drop(port.take("protocol"))),
        "HorizontalPodAutoscaler" => request.autoscaler(),
        "Job" => request.job("spec"),
        "LimitRange" => {
            let of_pods = each(object, "spec.limits").filter(|limit| limit.get("type").as_str() == Some("Pod"));
            of_pods.for_each(|limit| drop(limit.take("defaultRequest")));
        }
        "PersistentVolume" => drop_empty_terms(object.at_mut("spec.nodeAffinity.required")),
        "Service" if body.at("spec.type").as_str() != Some("LoadBalancer") => {
            remove(object, "spec.allocateLoadBalancerNodePorts");
            remove(object, "spec.loadBalancerClass");
        }
        _ => {}
    }
    if let Some(template) = template_path(kind) {
        request.pod(template);
    }
    request
}

fn each<'a>(owner: &'a mut Value, dotted: &str) -> impl Iterator<Item = &'a mut Value> {
    owner.at_mut(dotted).into_iter().flat_map(Value::items_mut)
}

impl Request {
    fn job(&mut self, place: &str) {
        let Some(spec) = self.object.at_mut(place) else { return };
        for limit in ["backoffLimitPerIndex", "maxFailedIndexes"] {
            if spec.get("completionMode").as_str() == Some("Indexed") && spec.get(limit).is_null() {
                spec.set(limit, 0.into());
            }
        }
    }

    fn autoscaler(&mut self) {
        for metric in each(&mut self.object, "spec.metrics").filter_map(Value::as_map_mut) {
            for target in metric.iter_mut().filter_map(|(_, source)| source.get_mut("target")) {
                for (of_type, amount) in TARGETS {
                    if target.get("type").as_str().is_some_and(|own| own != of_type) {
                        target.take(amount);
                    }
                }
            }
        }
        for rules in ["spec.behavior.scaleDown", "spec.behavior.scaleUp"] {
            if self.object.at(rules).as_map().is_some() && self.object.at(rules).get("selectPolicy").is_null() {
                let (path, fix) =
                    (Path::dotted(rules).with("selectPolicy"), "Set `select_policy = \"Max\"`, which is the default.");
                self.problems.push(Problem::new(
                    ProblemKind::Missing,
                    path,
                    "is not set, so the provider sends an empty string, which the API server refuses",
                    fix,
                ));
            }
        }
    }

    fn pod(&mut self, template: &str) {
        let template_value = if template.is_empty() { Some(&mut self.object) } else { self.object.at_mut(template) };
        let Some(spec) = template_value.and_then(|template| template.get_mut("spec")) else { return };
        let path = || Path::dotted(template).with("spec");
        for volume in each(spec, "volumes") {
            for source in ["cephfs", "local"] {
                if !volume.take(source).is_null() {
                    let description = format!(
                        "becomes an `emptyDir`, because the provider does not send its source {}",
                        code(source)
                    );
                    let fix = "Mount the volume through a PersistentVolume and a PersistentVolumeClaim.";
                    self.problems.push(Problem::new(
                        ProblemKind::Ignored,
                        path().with("volumes").with(named(volume)),
                        description,
                        fix,
                    ));
                }
            }
        }
        let windows = spec.at("securityContext.windowsOptions");
        for name in ["gmsaCredentialSpec", "gmsaCredentialSpecName", "runAsUserName"] {
            if windows.as_map().is_some() && windows.get(name).is_null() {
                let path = path().with("securityContext").with("windowsOptions").with(name);
                let fix = "Manage the object with `kubernetes_manifest`.";
                self.problems.push(Problem::new(
                    ProblemKind::Missing,
                    path,
                    "is not set, so the provider sends an empty string, which the API server refuses",
                    fix,
                ));
            }
        }
        drop_empty_terms(spec.at_mut("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"));
        drop_unused_localhost_profile(spec);
        for list in ["containers", "initContainers"] {
            each(spec, list).for_each(drop_unused_localhost_profile);
        }
    }
}

fn drop_unused_localhost_profile(owner: &mut Value) {
    let profile = owner.at_mut("securityContext.seccompProfile");
    if let Some(profile) = profile.filter(|it| it.get("type").as_str().is_some_and(|of_type| of_type != "Localhost")) {
        profile.take("localhostProfile");
    }
}

/// The provider leaves out a list of blocks if its first block is empty.
fn drop_empty_terms(selector: Option<&mut Value>) {
    if let Some(selector) =
        selector.filter(|it| it.get("nodeSelectorTerms").items().first().is_some_and(Value::is_empty))
    {
        selector.take("nodeSelectorTerms");
    }
}
