//! `name-collision`: two Terraform addresses, or the old and new instance of one address, manage the same Kubernetes
//! object.

use foldhash::HashMap;

use crate::graph::Key;
use crate::kube::schema;
use crate::objects::{ProblemKind, UNKNOWN_NAMESPACE};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::{Effect, Route, Severity, code};
use crate::rules::support::hcl;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "name-collision",
    severity: Severity::Danger,
    checklist: false,
    summary: "The plan creates an object that already exists: through `create_before_destroy` with an unchanged name, \
              at a second Terraform address, or as a Namespace that already has objects in it. With `--cluster`, \
              also any object or Helm release that the cluster has.",
    why: "A cluster cannot hold two objects with the same kind, namespace and name. Typed resources, \
          `kubernetes_manifest` and Helm refuse to create the second one. `kubectl_manifest` overwrites the existing \
          object, and destroying the other address then deletes the only copy.",
    remedy: "Remove `create_before_destroy`, or give each version of the object its own name. Keep one address for \
             each object, and take the other address out of the state with a `removed` block.",
    acceptable: "When the two addresses use different clusters in a way that the plan does not show.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let mut owners: HashMap<Key, Vec<&PredictedChange>> = HashMap::default();
    for change in context.changes.iter().filter(|change| is_owner(change) && change.resource.deposed.is_none()) {
        if let Some(state) = change.new_state() {
            owners.entry(Key::of(change, state).in_any_cluster()).or_default().push(change);
        }
    }
    let rival = |change: &PredictedChange, key: Key<'_>| {
        let is_rival = |other: &&&PredictedChange| {
            other.index != change.index && Key::of(other, other.latest()).may_share_cluster(key)
        };
        owners.get(&key.in_any_cluster())?.iter().find(is_rival).map(|other| other.index)
    };
    let releases = context.acted_on().filter(|change| change.route == Route::HelmRelease);
    let releases: HashMap<_, _> = releases.map(|release| (&release.resource.address, release)).collect();
    let mut findings = Vec::new();
    for change in context.acted_on().filter(|change| is_owner(change)) {
        let is_renamed = change.is_renamed();
        let rival_of = |state| Some(&context.changes[rival(change, Key::of(change, state))?]);
        if change.resource.operation == (Operation::Replace { create_first: true }) && change.route != Route::Helm {
            findings
                .extend((change.old.is_some() && change.new.is_some() && !is_renamed).then(|| created_first(change)));
        }
        if let Some(new) = change.new.as_ref().filter(|_| change.operation == Operation::Create || is_renamed) {
            let is_left_running = change.resource.leaves_old_running() && !is_renamed;
            let release = releases.get(&change.resource.address).copied();
            findings.extend(match rival_of(new).or(is_left_running.then_some(change)) {
                Some(rival) => created_again(change, rival, release),
                None => in_cluster(change).or_else(|| there_already(context, change, release)),
            });
        }
        if let Some(old) = change.old.as_ref().filter(|_| change.operation == Operation::Delete || is_renamed) {
            let is_relied_on = |rival: &&PredictedChange| rival.operation != Operation::Forget;
            findings.extend(rival_of(old).filter(is_relied_on).map(|rival| deleted_under(change, rival)));
        }
    }
    // Silent outcomes come first, because they are worse than errors.
    findings.sort_by_key(|finding| matches!(finding.outcome, Some((Effect::Fails, _))));
    findings
}

fn is_owner(change: &PredictedChange) -> bool {
    let name = change.name();
    !matches!(change.route, Route::Other | Route::Patch)
        && !change.resource.resource_type.starts_with("kubernetes_default_service_account")
        && change.resource.deferred.is_none()
        && !change.resource.is_outside
        && name.name.is_some()
        && name.namespace.as_deref() != Some(UNKNOWN_NAMESPACE)
}

/// Whether a create takes over an object that exists, where other routes refuse.
fn overwrites(change: &PredictedChange) -> bool {
    change.route == Route::Kubectl || change.setting("upgrade_install").is_true()
}

fn created_first(change: &PredictedChange) -> RawFinding {
    let label = change.label();
    let remedy = "Give the new object another name, or remove `create_before_destroy`. This resource also inherits \
                  that setting from any resource that depends on it.";
    let has_new_selector = change.group() == "apps" && change.changes("spec.selector");
    if !overwrites(change) || has_new_selector {
        let message = format!(
            "{label} will fail at apply. With `create_before_destroy`, Terraform creates the new object first, but an \
             object with that name already exists. The old object stays as it is."
        );
        return RawFinding::new(change, message, remedy).fails(false);
    }
    if change.old.as_ref().is_some_and(|old| old.settings.get("apply_only").is_true()) {
        let message = format!(
            "{label} is updated, not replaced. With `apply_only`, the destroy step that follows the create step does \
             nothing."
        );
        return RawFinding::new(change, message, "Nothing, if that is intended.")
            .severity(Severity::Note)
            .ends_as(Effect::Update);
    }
    let message = format!(
        "{label} ends up deleted, while Terraform believes that it exists. With `create_before_destroy` and an \
         unchanged name, the create step only updates the existing object, and the destroy step then deletes that \
         object. The apply reports no error."
    );
    RawFinding::new(change, message, remedy).ends_as(Effect::Delete)
}

fn created_again(
    change: &PredictedChange,
    rival: &PredictedChange,
    release: Option<&PredictedChange>,
) -> Option<RawFinding> {
    let (label, other) = (change.label(), code(&rival.resource.address));
    let exists = rival.old_state().is_some() && !rival.is_renamed();
    let is_released = rival.operation == Operation::Forget || rival.index == change.index;
    let remedy = match is_released {
        true => "Add an `import` block for the new address, so that Terraform adopts the object.",
        false => "Keep one of the two addresses, or give one of the objects another name.",
    };
    let finding = |message: String| RawFinding::new(change, message, remedy).naming([rival.resource.address.clone()]);
    let both_overwrite = overwrites(change) && overwrites(rival);
    let adopts = change.route == Route::Helm && may_adopt(release, rival);
    Some(match () {
        // Two creates of one object are one finding.
        () if !exists && rival.index > change.index => return None,
        () if is_released && (overwrites(change) || adopts) => return None,
        () if !exists && !both_overwrite => finding(format!(
            "{label} is created twice, by this resource and by {other}. Whichever resource comes second fails because \
             the object already exists. If that resource is a `kubectl_manifest`, it overwrites the object instead."
        )),
        () if overwrites(change) || adopts => finding(format!(
            "{label} gets a second Terraform address, in addition to {other}. The apply overwrites the object without \
             an error. From then on the two resources undo each other's changes, and removing either one deletes the \
             object."
        ))
        .severity(Severity::Warning),
        () if rival.resource.cluster.is_uncertain => finding(format!(
            "{label} may fail at apply. It already exists as {other}, if that resource is in the same cluster."
        ))
        .severity(Severity::Warning),
        () => finding(format!("{label} will fail at apply. It already exists, as {other}.")).fails(false),
    })
}

/// Reports the create of an object that the job has found in the cluster.
fn in_cluster(change: &PredictedChange) -> Option<RawFinding> {
    let problem = change.problems.iter().find(|problem| problem.kind == ProblemKind::Exists)?;
    let verb = if problem.doubt.is_none() { "will" } else { "may" };
    let message = format!("{} {verb} fail at apply. {}", change.label(), problem.description);
    let snippet = (change.route != Route::Helm).then(|| hcl::import(change));
    let finding = RawFinding { snippet, ..RawFinding::new(change, message, &problem.fix).resting_on(problem.rests_on) };
    let deletes_first = change.operation == (Operation::Replace { create_first: false });
    Some(if problem.doubt.is_none() { finding.fails(deletes_first) } else { finding.severity(Severity::Warning) })
}

/// Reports the create of an object that no address manages, but that must already exist.
fn there_already<'a>(
    context: &Context<'a>,
    change: &'a PredictedChange,
    release: Option<&PredictedChange>,
) -> Option<RawFinding> {
    let (name, key) = (change.name().name.as_deref()?, Key::of(change, change.latest()));
    let is_looked_up = change.live.is_some();
    if overwrites(change) || is_looked_up || release.is_some_and(|release| release.setting("take_ownership").is_true())
    {
        return None;
    }
    let proof = match (change.group(), change.kind(), name) {
        ("", "Namespace", _) if schema::is_system_namespace(name) => "every cluster has this Namespace".into(),
        ("", "ServiceAccount", "default") if !is_new_namespace(context, key) => {
            "every namespace has this ServiceAccount".into()
        }
        ("", "Namespace", _) => {
            let mut members = context.graph().before.in_namespace_of(Key { namespace: name, ..key });
            match members.find(|member| proves_namespace(member.change)) {
                Some(member) => format!("{} is in this Namespace", member.label()),
                None => format!("{} creates it first", release_that_creates(context, change, key)?.label()),
            }
        }
        _ => return None,
    };
    let label = change.label();
    Some(if change.route == Route::Helm {
        let message = format!(
            "{label} may fail at apply. It already exists: {proof}. Helm adopts an existing object only if the object \
             has the release's label and annotations."
        );
        RawFinding::new(change, message, "Leave the object out of the chart, or set `take_ownership = true`.")
            .severity(Severity::Warning)
    } else {
        let message = format!("{label} will fail at apply. It already exists: {proof}.");
        RawFinding::new(change, message, "Add this `import` block, so that Terraform adopts the existing object.")
            .snippet(hcl::import(change))
            .fails(false)
    })
}

/// A release with `create_namespace`, for which the Namespace's own resource waits.
fn release_that_creates<'a>(
    context: &Context<'a>,
    namespace: &PredictedChange,
    key: Key<'a>,
) -> Option<&'a PredictedChange> {
    let members = context.graph().after.in_namespace_of(Key { namespace: key.name, ..key });
    members.map(|member| member.change).find(|release| {
        release.route == Route::HelmRelease
            && release.setting("create_namespace").is_true()
            && context.plan.configuration.waits_for(&namespace.resource.address, &release.resource.address)
    })
}

/// In a new namespace, the controller that creates the default ServiceAccount races with the apply.
fn is_new_namespace<'a>(context: &Context<'a>, member: Key<'a>) -> bool {
    let namespace = context.graph().after.find(member.cluster_scoped(("", "Namespace"), member.namespace));
    namespace.is_some_and(|namespace| namespace.change.old_state().is_none())
}

/// Whether the object proves that its namespace exists. A custom kind may be cluster-scoped whatever its YAML says, and
/// Terraform does not refresh a chart's objects.
fn proves_namespace(member: &PredictedChange) -> bool {
    let is_namespaced = schema::is_namespaced(member.group(), member.kind()) == Some(true);
    !member.resource.cluster.is_uncertain
        && (member.route == Route::HelmRelease || is_namespaced && member.route != Route::Helm)
}

/// Helm adopts an object that already carries the name of the release.
fn may_adopt(release: Option<&PredictedChange>, rival: &PredictedChange) -> bool {
    let has_owner = !rival.before().at("metadata.annotations").get("meta.helm.sh/release-name").is_null();
    has_owner || release.is_some_and(|release| release.setting("take_ownership").is_true())
}

fn deleted_under(change: &PredictedChange, rival: &PredictedChange) -> RawFinding {
    let other = code(&rival.resource.address);
    let (who, remedy) = match &change.resource.deposed {
        Some(_) => (
            "Terraform destroys a deposed object with the same name, left over from an unfinished \
             `create_before_destroy`"
                .to_owned(),
            "Take the resource out of the state with `terraform state rm`, and then import the object again.",
        ),
        None => (
            format!("The plan destroys {}, which is the same object", code(&change.resource.address)),
            "Take the old address out of the state with a `removed` block that has `destroy = false`.",
        ),
    };
    let message =
        format!("{} ends up deleted, while Terraform believes that {other} still manages it. {who}.", rival.label());
    RawFinding::new(change, message, remedy).naming([rival.resource.address.clone()]).if_same_cluster(change)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Effect;
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, object, yaml};

    const RULE: &str = super::RULE.id;

    fn settings(name: &str) -> String {
        object("v1/ConfigMap", name, "data: {a: b}")
    }

    fn create_manifest(plan: TestPlan, object: &str) -> TestPlan {
        plan.resource("kubernetes_manifest.second", json!({"actions": ["create"], "after": {"manifest": yaml(object)}}))
    }

    #[test]
    fn create_before_destroy_ends_differently_by_route() {
        let first = json!(["create", "delete"]);
        let kubectl = TestPlan::new().replace(&settings("a"), &settings("a")).with("change/actions", first.clone());
        kubectl.fires(RULE, Danger, "ends up deleted");
        assert_eq!(kubectl.review().changes[0].effect, Effect::Delete);
        let manifest =
            TestPlan::new().update_manifest(&settings("a"), &settings("a")).with("change/actions", first.clone());
        manifest.fires(RULE, Danger, "will fail");
        assert_eq!(manifest.review().changes[0].effect, Effect::Fails);
        TestPlan::new().replace(&settings("a"), &settings("b")).with("change/actions", first).quiet(RULE);
    }

    #[test]
    fn a_second_address_fails_or_overwrites() {
        let kept = TestPlan::new().keep(&settings("a"));
        create_manifest(kept.clone(), &settings("a")).fires(RULE, Danger, "already exists, as `kubectl_manifest.r0`");
        kept.clone().create(&settings("a")).fires(RULE, Warning, "overwrites the object without");
        kept.create(&settings("b")).quiet(RULE);
        create_manifest(TestPlan::new().create(&settings("a")), &settings("a")).fires(RULE, Danger, "created twice");
    }

    #[test]
    fn deleting_one_of_two_addresses_deletes_the_object() {
        let kept = TestPlan::new().keep(&settings("a"));
        kept.clone().delete(&settings("a")).fires(RULE, Danger, "still manages it");
        kept.delete(&settings("a")).with("deposed", json!("00ab")).fires(RULE, Danger, "unfinished");
    }

    #[test]
    fn a_forgotten_object_must_be_imported() {
        let forgotten = TestPlan::new().kubectl(&["forget"], Some(&settings("a")), None);
        let finding = create_manifest(forgotten.clone(), &settings("a")).fires(RULE, Danger, "already exists");
        assert!(finding.remedy.contains("`import`"));
        forgotten.create(&settings("a")).quiet(RULE);
    }

    #[test]
    fn old_duplicates_and_moves_between_addresses_are_not_this_plans_collisions() {
        TestPlan::new().keep(&settings("a")).keep(&settings("a")).create(&settings("b")).quiet(RULE);
        TestPlan::new().delete(&settings("a")).create(&settings("a")).quiet(RULE);
    }

    #[test]
    fn a_namespace_that_holds_something_exists() {
        let shop = crate::tests::support::namespace("");
        let finding = create_manifest(TestPlan::new().keep(&settings("a")), &shop).fires(
            RULE,
            Danger,
            "ConfigMap `shop/a` is in this Namespace",
        );
        assert!(finding.snippet.unwrap().contains("apiVersion=v1,kind=Namespace,name=shop"));
        create_manifest(TestPlan::new().helm(json!({}), json!({})), &shop).fires(RULE, Danger, "Helm release");
        create_manifest(TestPlan::new(), &shop.replace("shop", "kube-system")).fires(RULE, Danger, "every cluster");
        create_manifest(TestPlan::new().create(&settings("a")), &shop).quiet(RULE);
        create_manifest(TestPlan::new().keep(&object("example.com/v1/Global", "a", "")), &shop).quiet(RULE);
        TestPlan::new().keep(&settings("a")).create(&shop).quiet(RULE);
    }

    #[test]
    fn a_namespace_that_waits_for_the_release_which_creates_it_exists_by_then() {
        let release = json!({"name": "web", "namespace": "shop", "chart": "web", "create_namespace": true});
        let namespace = json!({"metadata": [{"name": "shop"}]});
        let plan = TestPlan::new()
            .resource("helm_release.web", json!({"actions": ["create"], "after": release}))
            .resource("kubernetes_namespace_v1.shop", json!({"actions": ["create"], "after": namespace}));
        plan.quiet(RULE);
        let block = json!({"address": "kubernetes_namespace_v1.shop", "mode": "managed", "type": "kubernetes_namespace_v1",
            "provider_config_key": "kubernetes", "depends_on": ["helm_release.web"]});
        plan.top("configuration", json!({"root_module": {"resources": [block]}})).fires(
            RULE,
            Danger,
            "creates it first",
        );
    }
}
