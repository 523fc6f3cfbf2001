//! What Helm does with the parts of a chart that do not belong to the release: it runs hooks, and it installs the
//! `crds/` folder once.

use crate::kube::manifest::Document;
use crate::objects::{Doubt, ObjectChange, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::{Path, code, joined};
use crate::value::Value;

/// A sentence names this many objects, and counts the others.
const MAX_NAMED: usize = 8;

pub fn describe(release: &mut ObjectChange, old: &[Document<'_>], new: &[Document<'_>]) {
    let installs = matches!(release.operation, Operation::Create | Operation::Replace { .. });
    let uninstalls = matches!(release.operation, Operation::Delete | Operation::Replace { .. });
    let upgrades = release.operation == Operation::Update;
    // The provider's `disable_webhooks` is Helm's `--no-hooks`.
    if !release.setting("disable_webhooks").is_true() {
        let runs_in_apply = |event: &str| event.ends_with("-install") || event.ends_with("-upgrade");
        release.provider_facts.has_hooks = new.iter().any(|document| document.hook_events().any(runs_in_apply));
        if upgrades {
            release.provider_facts.recreated_claims = recreated_claims(old, new).collect();
        }
        let operations = [
            (uninstalls, old, "delete", "uninstall"),
            (installs, new, "install", "install"),
            (upgrades, new, "upgrade", "upgrade"),
        ];
        for (_, documents, event, noun) in operations.into_iter().filter(|(happens, ..)| *happens) {
            for (prefix, when) in [("pre", "Before"), ("post", "After")] {
                let hooks = hooks(documents, &format!("{prefix}-{event}"));
                release
                    .notes
                    .extend(hooks.map(|hooks| format!("{when} the {noun}, Helm runs the chart's hooks: {hooks}.")));
            }
        }
    }
    if installs && !release.setting("skip_crds").is_true() {
        let kind = |crd: &Value| (crd.at("spec.group").to_string(), crd.at("spec.names.kind").to_string());
        release.provider_facts.installed_kinds = crds(new).map(kind).collect();
        let names = some_of(crds(new).map(name).collect());
        release.notes.extend(
            names.map(|names| format!("Helm first installs these CRDs from `crds/`, unless they exist: {names}.")),
        );
    }
    if upgrades && !release.setting("skip_crds").is_true() {
        release.provider_problems.extend(stale_crds(old, new));
    }
}

/// The objects of an event, with those that run a program first.
fn hooks(documents: &[Document<'_>], event: &str) -> Option<String> {
    let mut hooks: Vec<_> = documents.iter().filter(|it| it.hook_events().any(|own| own == event)).collect();
    hooks.sort_by_key(|hook| !matches!(hook.body.get("kind").as_str(), Some("Job" | "Pod")));
    let label =
        |hook: &&Document<'_>| code(format_args!("{} {}", hook.body.get("kind"), hook.body.at("metadata.name")));
    some_of(hooks.iter().map(label).collect())
}

/// Helm deletes a hook's old object before it runs the hook, unless the hook has another policy. A claim that the hook itself
/// deletes afterwards is only scratch space.
fn recreated_claims(old: &[Document<'_>], new: &[Document<'_>]) -> impl Iterator<Item = String> {
    let is_claim = |it: &&Document<'_>| it.body.get("kind").as_str() == Some("PersistentVolumeClaim");
    let is_recreated = move |claim: &&Document<'_>| {
        let policy = claim.body.at("metadata.annotations").get("helm.sh/hook-delete-policy").as_str();
        claim.hook_events().any(|event| event.ends_with("-upgrade"))
            && policy.is_none_or(|policy| policy.contains("before-hook-creation") && !policy.contains("hook-succeeded"))
            && old.iter().filter(is_claim).any(|old| name(&old.body) == name(&claim.body))
    };
    new.iter().filter(is_claim).filter(is_recreated).map(|claim| claim.body.at("metadata.name").to_string())
}

fn crds<'a>(documents: &'a [Document<'_>]) -> impl Iterator<Item = &'a Value> {
    let in_folder = documents.iter().filter(|document| document.is_in_crds_folder()).map(|document| &document.body);
    in_folder.filter(|body| body.get("kind").as_str() == Some("CustomResourceDefinition"))
}

fn name(crd: &Value) -> String {
    code(crd.at("metadata.name"))
}

/// An upgrade neither changes nor creates a CRD of the `crds/` folder.
fn stale_crds(old: &[Document<'_>], new: &[Document<'_>]) -> Vec<Problem> {
    let (mut changed, mut added, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for crd in crds(new) {
        let is_same = |body: &&Value| body.get("kind") == crd.get("kind") && name(body) == name(crd);
        let deployed = old.iter().map(|document| &document.body).find(is_same);
        match deployed {
            Some(deployed) if !differs(deployed.get("spec"), crd.get("spec")) => continue,
            Some(_) => changed.push(name(crd)),
            None => added.push(name(crd)),
        }
        problems.extend(unserved(crd, deployed, new));
    }
    let mut parts = Vec::new();
    parts.extend(some_of(changed).map(|names| format!("These CRDs stay at their old definition: {names}")));
    parts.extend(some_of(added).map(|names| format!("These new CRDs are not installed: {names}")));
    if !parts.is_empty() {
        let description =
            format!("Helm installs a chart's `crds/` folder once, and never upgrades it. {}", parts.join(". "));
        let fix = "Before the upgrade, apply the new CRDs: pipe `helm show crds` into `kubectl apply --server-side -f -`, \
                   or manage them as Terraform resources.";
        problems.push(Problem::new(ProblemKind::NotDeployed, Path::dotted("version"), description, fix));
    }
    problems
}

/// The chart's own objects need a kind or a version that the old chart did not install.
fn unserved(crd: &Value, deployed: Option<&Value>, new: &[Document<'_>]) -> Option<Problem> {
    let is_served = |version: &str| {
        deployed.is_some_and(|old| {
            old.at("spec.versions").items().iter().any(|it| it.get("name").as_str() == Some(version))
        })
    };
    let needs_it = |body: &&Value| {
        let api_version = body.get("apiVersion").as_str().and_then(|text| text.split_once('/'));
        body.get("kind") == crd.at("spec.names.kind")
            && api_version
                .is_some_and(|(group, version)| crd.at("spec.group").as_str() == Some(group) && !is_served(version))
    };
    let object = new.iter().map(|document| &document.body).find(needs_it)?;
    let description = format!(
        "brings objects of the kind {} in {}. The cluster serves that only if the chart's new CRD {} has been applied \
         some other way",
        code(object.get("kind")),
        code(object.get("apiVersion")),
        name(crd)
    );
    let problem = Problem::new(
        ProblemKind::Invalid,
        Path::dotted("version"),
        description,
        "Apply the new CRD before the upgrade.",
    );
    Some(problem.doubted(Some(Doubt::Possible)))
}

/// Whether two schemas differ in more than their descriptions.
fn differs(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Map(_), Value::Map(_)) => old
            .entries()
            .chain(new.entries().filter(|(key, _)| old.get(key).is_null()))
            .filter(|(key, member)| *key != "description" || member.as_str().is_none())
            .any(|(key, _)| differs(old.get(key), new.get(key))),
        (Value::List(old), Value::List(new)) => {
            old.len() != new.len() || old.iter().zip(new).any(|(old, new)| differs(old, new))
        }
        _ => old != new,
    }
}

pub fn some_of(mut names: Vec<String>) -> Option<String> {
    if names.len() > MAX_NAMED + 1 {
        let others = names.split_off(MAX_NAMED).len();
        names.push(format!("{others} more"));
    }
    (!names.is_empty()).then(|| joined(names, "and"))
}
