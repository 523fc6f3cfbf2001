//! Finds a write that erases another resource's fields. A server-side apply removes whatever its field manager set before
//! and now leaves out, and the patch resources and `kubernetes_manifest` all call themselves `Terraform` by default.

use crate::graph::{Graph, Key, Node};
use crate::kube::workload::named;
use crate::objects::Problem;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::{Path, Route, Severity, code, listed};
use crate::rules::RawFinding;
use crate::value::Value;

pub fn erased_fields<'a>(graph: &Graph<'a>, change: &'a PredictedChange) -> Option<RawFinding> {
    let (manager, key) = (change.field_manager()?, Key::of(change, change.new.as_ref()?));
    if change.problems.iter().any(Problem::is_refusal) {
        return None;
    }
    let is_taint = |it: &PredictedChange| it.resource.resource_type == "kubernetes_node_taint";
    let shares_manager = |other: &&Node| {
        let other = other.change;
        // Two writes that erase each other are one finding, which is on the later patch.
        let reports_it = other.route == Route::Patch
            && other.is_acted_on()
            && (change.route != Route::Patch || other.index > change.index);
        other.index != change.index
            && other.field_manager() == Some(manager)
            && other.resource.operation != Operation::Delete
            && !reports_it
            // This resource sends the node's other taints along with its own.
            && !(is_taint(change) && is_taint(other))
    };
    let owner = graph.after.find(key).filter(|owner| change.route == Route::Patch && owner.key == key);
    let (other, erased) =
        owner.into_iter().chain(graph.after.patches(key)).filter(shares_manager).find_map(|other| {
            let mut erased = Vec::new();
            left_out(other.body, change.after(), &Path::default(), &mut erased);
            (!erased.is_empty()).then_some((&other.change.resource.address, erased))
        })?;
    let message = format!(
        "This change erases {} from {}, and the apply reports no error. {} writes that under the same field manager, {}.",
        listed(erased.iter().map(code)),
        change.label(),
        code(other),
        code(manager)
    );
    let remedy = "Set all the fields in one resource, or give each patch resource a `field_manager` of its own.";
    Some(RawFinding::new(change, message, remedy).severity(Severity::Danger).naming([other.clone()]))
}

/// Collects the paths that `theirs` has and `own` does not.
fn left_out(theirs: &Value, own: &Value, path: &Path, found: &mut Vec<Path>) {
    if sets_nothing(theirs) || own.is_unknown() || path.is_within("metadata.namespace") {
        return;
    }
    if own.is_null() {
        return found.push(path.clone());
    }
    theirs.entries().for_each(|(key, member)| left_out(member, own.get(key), &path.with(key), found));
    for item in theirs.items().iter().filter(|item| item.get("name").as_str().is_some()) {
        let same = own.items().iter().find(|own| own.get("name") == item.get("name"));
        left_out(item, same.unwrap_or(&Value::Null), &path.with(named(item)), found);
    }
}

fn sets_nothing(value: &Value) -> bool {
    value.is_empty() || value.as_map().is_some() && value.entries().all(|(_, member)| sets_nothing(member))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::Danger;
    use crate::tests::support::{TestPlan, object};

    const RULE: &str = super::super::RULE.id;

    /// A patch of the ConfigMap `shop/settings`.
    fn patched(plan: TestPlan, action: &str, map: &str) -> TestPlan {
        let side = json!({"api_version": "v1", "kind": "ConfigMap", map: {"team": "a"}, "template_annotations": {},
            "metadata": [{"name": "settings", "namespace": "shop"}]});
        let [before, after] = ["create", "delete"].map(|absent| (action != absent).then_some(&side));
        plan.resource(&format!("kubernetes_{map}.p"), json!({"actions": [action], "before": before, "after": after}))
    }

    #[test]
    fn a_patch_and_a_manifest_erase_each_others_fields() {
        let [old, new] = ["a", "b"].map(|it| object("v1/ConfigMap", "settings", &format!("data: {{key: {it}}}")));
        let manifest = TestPlan::new().update_manifest(&old, &new);
        let plan = patched(manifest.clone(), "create", "labels");
        plan.fires(RULE, Danger, "erases `data` from ConfigMap `shop/settings`");
        assert_eq!(plan.findings(RULE).len(), 1);
        plan.with("change/after/field_manager", json!("labels")).quiet(RULE);
        patched(manifest, "no-op", "labels").fires(RULE, Danger, "erases `metadata.labels`");
        patched(TestPlan::new().keep(&old), "create", "labels").quiet(RULE);
    }

    #[test]
    fn two_patches_do_unless_both_go() {
        let annotated = |action| patched(TestPlan::new(), action, "annotations");
        patched(annotated("no-op"), "create", "labels").fires(RULE, Danger, "erases `metadata.annotations` from");
        patched(annotated("no-op"), "delete", "labels").fires(RULE, Danger, "erases `metadata.annotations`");
        patched(annotated("delete"), "delete", "labels").quiet(RULE);
    }
}
