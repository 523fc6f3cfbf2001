//! `two-owners`: Terraform changes an object that Argo CD, Flux, Helm or Crossplane also manages. `field_manager`
//! finds two of Terraform's own resources that write one object under one name.

mod field_manager;

use crate::graph::{Graph, Node, Relation};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::{Path, Route, Severity, code};
use crate::rules::{Context, RawFinding, Rule};
use crate::value::Value;

pub static RULE: Rule = Rule {
    id: "two-owners",
    severity: Severity::Warning,
    checklist: false,
    summary: "Argo CD, Flux, Helm or Crossplane also manages an object that Terraform changes. Or two resources, \
              such as `kubernetes_labels` and `kubernetes_annotations`, write one object under the same field manager, \
              so that each erases the other's fields.",
    why: "Each owner resets the object to its own configuration. Minutes after a successful apply, the other owner \
          undoes the change or prunes the object.",
    remedy: "Choose one owner. To hand the object over to the other owner, use a `removed` block with `destroy = \
             false`.",
    acceptable: "When the other owner is configured to ignore these fields, or its label or annotation is left over \
                 from an earlier handover.",
    check,
};

/// A label or annotation that an owner puts on its objects.
struct OwnerMarker {
    map: &'static str,
    key: &'static str,
    owner: &'static str,
}

const ARGO: &str = "Argo CD Application";
static OWNER_MARKERS: [OwnerMarker; 6] = [
    OwnerMarker { map: "annotations", key: "argocd.argoproj.io/tracking-id", owner: ARGO },
    OwnerMarker { map: "labels", key: "argocd.argoproj.io/instance", owner: ARGO },
    OwnerMarker { map: "labels", key: "kustomize.toolkit.fluxcd.io/name", owner: "Flux Kustomization" },
    OwnerMarker { map: "labels", key: "helm.toolkit.fluxcd.io/name", owner: "Flux HelmRelease" },
    OwnerMarker { map: "annotations", key: "meta.helm.sh/release-name", owner: "Helm release" },
    OwnerMarker { map: "labels", key: "crossplane.io/composite", owner: "Crossplane composite" },
];

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let graph = context.graph();
    let objects = context.with_effect().filter(|change| change.route != Route::Other);
    let finding = |change| {
        field_manager::erased_fields(graph, change)
            .or_else(|| owner_by_marker(graph, change))
            .or_else(|| owner_by_reference(graph, change))
    };
    objects.filter_map(finding).collect()
}

fn owner_by_marker(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let state = change.latest();
    let copies = [Some(&state.body), change.old.as_ref().map(|old| &old.server), change.live.as_deref()];
    let (marker, value) = OWNER_MARKERS.iter().find_map(|marker| {
        let value = copies.iter().flatten().find_map(|copy| {
            Some(copy.get("metadata").get(marker.map).get(marker.key)).filter(|value| !value.is_empty())
        })?;
        // A release's own objects carry the release's name, and a Crossplane composite carries its own name.
        let is_own = change.route == Route::Helm && marker.owner == "Helm release"
            || marker.key.starts_with("crossplane")
                && state.body.at("spec.forProvider").is_null()
                && value.as_str() == state.name.name.as_deref();
        (!is_own).then_some((marker, value))
    })?;
    // A tracking id is `application:group/kind:namespace/name`, and one copied from another object counts for nothing.
    let name = match value {
        Value::String(id) if marker.key.ends_with("tracking-id") => {
            let (application, object) = id.split_once(':').unwrap_or((id, ""));
            let is_this = object.is_empty() || object.rsplit('/').next() == state.name.name.as_deref();
            Value::from(is_this.then_some(application)?)
        }
        _ => value.clone(),
    };
    let is_named =
        |application: &&Node| application.key.group == "argoproj.io" && Some(application.key.name) == name.as_str();
    let policy = graph
        .after
        .of_kind("Application")
        .find(is_named)
        .map(|application| application.body.at("spec.syncPolicy.automated"));
    let reaction = match (change.operation, marker.owner) {
        (Operation::Delete, _) => "The other owner may create the object again after Terraform has deleted it.",
        (_, ARGO) if policy.is_some_and(|policy| policy.get("selfHeal").is_true()) => {
            "The Application has `selfHeal` on, so Argo CD may revert this change within minutes, or prune the object."
        }
        (_, "Helm release") => "The release's next upgrade may revert this change, or delete the object.",
        _ => "The other owner may revert this change, or prune the object.",
    };
    let message = format!(
        "{} has two owners: Terraform manages it, and its `{}` names the {} {}. {reaction}",
        change.label(),
        marker.key,
        marker.owner,
        code(&name)
    );
    let is_in_plan =
        copies[..2].iter().flatten().any(|copy| !copy.get("metadata").get(marker.map).get(marker.key).is_empty());
    let finding = RawFinding::new(change, message, RULE.remedy)
        .resting_on((!is_in_plan).then_some(crate::report::Basis::Cluster));
    Some(finding.at(Path::dotted("metadata").with(marker.map).with(marker.key)))
}

/// Another object of the plan tells its controller to manage this one.
fn owner_by_reference(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let node = graph.after.node(change)?;
    let mut managed = node.references.iter().filter(|reference| reference.relation == Relation::Manages);
    let (object, owner) = match graph.after.related_by(Relation::Manages, node).next() {
        Some(owner) => (node, owner),
        // Report on the owner only if the owner is new and the managed object has no change of its own.
        None => {
            let object = managed.find_map(|reference| graph.after.find(reference.target))?;
            (change.old.is_none() && object.change.operation == Operation::Keep && !object.change.resource.is_outside)
                .then_some((object, node))?
        }
    };
    let message = format!(
        "{} has two owners: {} and {}. Each owner undoes the other's changes.",
        object.label(),
        code(&object.change.resource.address),
        owner.label()
    );
    Some(RawFinding::new(change, message, RULE.remedy).naming([object.label(), owner.label()]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::Warning;
    use crate::tests::support::{TestPlan, deployment, object, rendered};

    const RULE: &str = super::RULE.id;

    fn web(metadata: &str) -> String {
        deployment("web", "", "").replace("namespace: shop", &format!("namespace: shop, {metadata}"))
    }

    fn bumped(metadata: &str) -> TestPlan {
        TestPlan::new().update(&web(metadata), &web(metadata).replace("web:1", "web:2"))
    }

    #[test]
    fn each_owners_mark_is_known() {
        bumped("annotations: {argocd.argoproj.io/tracking-id: 'apps:apps/Deployment:shop/web'}").fires(
            RULE,
            Warning,
            "Application `apps`",
        );
        bumped("labels: {kustomize.toolkit.fluxcd.io/name: apps}").fires(RULE, Warning, "Flux Kustomization `apps`");
        bumped("annotations: {meta.helm.sh/release-name: web}").fires(RULE, Warning, "Helm release `web`");
        bumped("labels: {crossplane.io/composite: shop-x1}").fires(RULE, Warning, "Crossplane");
    }

    #[test]
    fn look_alikes_are_not_marks() {
        bumped("labels: {app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: web}").quiet(RULE);
        bumped("annotations: {argocd.argoproj.io/tracking-id: 'apps:apps/Deployment:shop/other'}").quiet(RULE);
        let own = web("annotations: {meta.helm.sh/release-name: web}");
        TestPlan::new().helm(rendered(&[&own]), rendered(&[&own.replace("web:1", "web:2")])).quiet(RULE);
        TestPlan::new().kubectl(&["forget"], Some(&own), None).quiet(RULE);
    }

    #[test]
    fn a_release_that_flux_also_installs_has_two() {
        let flux = object("helm.toolkit.fluxcd.io/v2/HelmRelease", "web", "spec: {}");
        TestPlan::new().keep(&flux).helm(json!({}), json!({"version": "1.1.0"})).fires(
            RULE,
            Warning,
            "HelmRelease `shop/web`",
        );
    }
}
