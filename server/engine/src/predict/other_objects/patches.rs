//! Finds the patch resources, such as `kubernetes_env`, that fail on an object which the plan also holds.

use foldhash::HashMap;

use crate::diff::DiffedChange;
use crate::kube::workload::{Pods, named};
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::{Path, Route, code};
use crate::value::{Value, find};

pub fn problems(changes: &[DiffedChange], objects: &[&DiffedChange]) -> Vec<(usize, Problem)> {
    let is_applied = |it: &&DiffedChange| it.is_acted_on() && it.resource.operation != Operation::Delete;
    let mut patches = changes.iter().filter(|change| change.route == Route::Patch).filter(is_applied).peekable();
    if patches.peek().is_none() {
        return Vec::new();
    }
    let in_code = objects.iter().filter(|it| it.new.is_some() && it.name().name.is_some() && !it.resource.is_outside);
    let owners: HashMap<_, _> = in_code.map(|owner| (owner.name(), *owner)).collect();
    let problem = |patch: &DiffedChange| {
        let owner = *owners.get(patch.name())?;
        let problem = match patch.field_manager().is_some() && patch.field_manager() == owner.field_manager() {
            true => emptied_workload(patch, owner),
            false => missing_container(patch, owner).or_else(|| conflict(patch, owner)),
        };
        Some((patch.index, problem?))
    };
    patches.filter_map(problem).collect()
}

/// A server-side apply removes what its field manager set before and now leaves out.
fn emptied_workload(patch: &DiffedChange, owner: &DiffedChange) -> Option<Problem> {
    Pods::of(owner.after())?;
    let description = format!(
        "would be erased, and the API server requires it. The patch has the same field manager as {}",
        code(&owner.resource.address)
    );
    let fix = "Give the patch a `field_manager` of its own, or put its fields in the manifest.";
    // What was made in another way has a second owner, and so it stays.
    let doubt = (owner.resource.importing || patch.resource.operation != Operation::Create).then_some(Doubt::Possible);
    Some(Problem::new(ProblemKind::Missing, Path::dotted("spec"), description, fix).doubted(doubt))
}

fn missing_container(patch: &DiffedChange, owner: &DiffedChange) -> Option<Problem> {
    let (patched, owned) = Pods::of(patch.after()).zip(Pods::of(owner.after()))?;
    let (list, container) = patched.containers().next().filter(|(_, it)| it.get("name").as_str().is_some())?;
    let (name, present) = (container.get("name"), owned.spec().get(list));
    let may_be_it = |own: &Value| own.get("name") == name || own.is_unknown() || own.get("name").is_unknown();
    if owned.spec().is_unknown() || present.is_unknown() || present.items().iter().any(may_be_it) {
        return None;
    }
    let description = format!("is not a container of {}, and a new one needs an image", code(&owner.resource.address));
    let fix = "Name one of the workload's containers.";
    Some(Problem::new(ProblemKind::Missing, patched.container_path(list, container), description, fix))
}

/// A field that the patch sets for the first time, and that the owner has set to another value.
fn conflict(patch: &DiffedChange, owner: &DiffedChange) -> Option<Problem> {
    if patch.setting("force").is_true() || patch.setting("force").is_unknown() {
        return None;
    }
    let differs = |object: &Value, path: &Path, own: &Value| {
        let theirs = find(object, path).and_then(Value::scalar_text);
        theirs.zip(own.scalar_text()).is_some_and(|(theirs, own)| theirs != own)
    };
    let is_new = |path: &Path| find(patch.before(), path).is_none_or(Value::is_null);
    let (path, own) = patched_fields(patch.after())
        .into_iter()
        .find(|(path, own)| is_new(path) && differs(owner.after(), path, own))?;
    let description = format!("has another value in {}, whose field manager owns it", code(&owner.resource.address));
    let fix = "Set the field in one resource only. With `force = true`, the two resources undo each other's changes.";
    // An owner that sets the value only in this apply may be the second to write.
    let is_set_first = owner.old_state().is_none() || differs(owner.before(), &path, own);
    Some(
        Problem::new(ProblemKind::Conflict, path, description, fix).doubted((!is_set_first).then_some(Doubt::Possible)),
    )
}

fn patched_fields(object: &Value) -> Vec<(Path, &Value)> {
    let in_map = |map: &'static str| object.at(map).entries().map(move |(key, it)| (Path::dotted(map).with(key), it));
    let mut fields: Vec<_> = ["data", "metadata.annotations", "metadata.labels"].into_iter().flat_map(in_map).collect();
    if let Some(pods) = Pods::of(object) {
        for (list, container) in pods.containers() {
            let path = |variable| pods.container_path(list, container).with("env").with(named(variable)).with("value");
            fields.extend(container.get("env").items().iter().map(|it| (path(it), it.get("value"))));
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::Danger;
    use crate::tests::support::{TestPlan, deployment};

    fn web() -> String {
        deployment("web", "env: [{name: LOG, value: info}]", "")
    }

    fn patched(plan: TestPlan, container: &str, variable: &str) -> TestPlan {
        let after = json!({"api_version": "apps/v1", "kind": "Deployment", "container": container,
            "metadata": [{"name": "web", "namespace": "shop"}], "env": [{"name": variable, "value": "debug"}]});
        plan.resource("kubernetes_env.log", json!({"actions": ["create"], "after": after}))
    }

    #[test]
    fn a_patch_cannot_take_its_owners_field_without_force() {
        let plan = patched(TestPlan::new().keep(&web()), "app", "LOG");
        plan.fires("field-conflict", Danger, "env[LOG].value` has another value in");
        plan.with("change/after/force", json!(true)).quiet("field-conflict");
        patched(TestPlan::new().keep(&web()), "app", "OTHER").quiet("field-conflict");
    }

    #[test]
    fn a_patch_needs_its_container() {
        patched(TestPlan::new().keep(&web()), "ap", "OTHER").fires("invalid-object", Danger, "is not a container of");
        patched(TestPlan::new().keep(&web()), "app", "OTHER").quiet("invalid-object");
    }

    #[test]
    fn a_patch_under_a_manifests_field_manager_would_empty_the_workload() {
        let plan = patched(TestPlan::new().update_manifest(&web(), &web()), "app", "OTHER");
        plan.fires("invalid-object", Danger, "the same field manager as");
        plan.with("change/after/field_manager", json!("log")).quiet("invalid-object");
    }
}
