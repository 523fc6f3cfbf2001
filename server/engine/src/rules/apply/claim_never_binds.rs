//! `claim-never-binds`: Terraform waits for a new PersistentVolumeClaim to be bound, while its StorageClass waits for a
//! pod.

use crate::graph::{Key, Node, Relation, View};
use crate::kube::workload::Pods;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Effect, Path, Route, Severity};
use crate::rules::support::wording::singular_or_plural;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "claim-never-binds",
    severity: Severity::Danger,
    checklist: false,
    summary: "Terraform waits for a new PersistentVolumeClaim to be bound, while its StorageClass waits for a pod.",
    why: "A `WaitForFirstConsumer` StorageClass binds a claim only when a pod uses the claim. But Terraform does not \
          create a workload that refers to the claim until the claim is bound. The apply waits until it times out.",
    remedy: "Set `wait_until_bound = false` on the claim.",
    acceptable: "When a pod outside this plan is already waiting for the claim.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let waits = |claim: &&PredictedChange| {
        claim.route == Route::Typed
            && claim.is("", "PersistentVolumeClaim")
            && matches!(claim.effect, Effect::Create | Effect::Replace)
            && claim.setting("wait_until_bound").is_true()
            && claim.after().at("spec.volumeName").is_empty()
    };
    context.acted_on().filter(waits).filter_map(|claim| finding(context, claim)).collect()
}

fn class_of<'v, 'a>(view: &'v View<'a>, claim: &Node<'a>) -> Option<&'v Node<'a>> {
    let name = claim.body.at("spec.storageClassName");
    let is_default = |class: &&Node| {
        let marked = class.body.at("metadata.annotations").get("storageclass.kubernetes.io/is-default-class");
        marked.as_str() == Some("true") && class.key.may_share_cluster(claim.key)
    };
    match name.is_empty() {
        true => view.of_kind("StorageClass").find(is_default),
        false => view.find(claim.key.cluster_scoped(("storage.k8s.io", "StorageClass"), name.as_str()?)),
    }
}

/// Whether a PersistentVolume names the claim in its `claimRef`, which binds the two at once.
fn is_reserved<'a>(view: &View<'a>, claim: Key<'a>) -> bool {
    let mut names = view.of_kind("PersistentVolume").map(|volume| volume.body.at("spec.claimRef.name"));
    names.any(|name| name.is_unknown() || name.as_str() == Some(claim.name))
}

fn finding(context: &Context<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let view = &context.graph().after;
    let claim = view.node(change)?;
    let class = class_of(view, claim)?;
    if class.body.get("volumeBindingMode").as_str() != Some("WaitForFirstConsumer") || is_reserved(view, claim.key) {
        return None;
    }
    let users: Vec<&Node> = view.related_by(Relation::Mounts, claim).collect();
    // A pod that already waits for the claim binds it.
    let is_new_user = |user: &&Node| {
        let volumes = Pods::of(user.change.before()).map_or(&[][..], |pods| pods.spec().get("volumes").items());
        user.change.operation == Operation::Create
            || volumes
                .iter()
                .all(|volume| volume.at("persistentVolumeClaim.claimName").as_str() != Some(claim.key.name))
    };
    let depends_on_claim = |user: &&Node| {
        is_new_user(user)
            && context.plan.configuration.waits_for(&user.change.resource.address, &change.resource.address)
    };
    let waits = format!(
        "Terraform waits until the claim is bound, but {} binds a claim only when a pod uses it",
        class.label()
    );
    let (verb, cause, severity) = match users.len() {
        0 => ("may", "No workload in this plan uses the claim".to_owned(), Severity::Warning),
        count if users.iter().all(depends_on_claim) => {
            let users = listed(users.iter().map(|user| user.label()));
            (
                "will",
                format!("{users} {} the claim only after that wait", singular_or_plural(count, "gets", "get")),
                Severity::Danger,
            )
        }
        // The plan does not show every way in which one resource depends on another.
        _ if users.iter().all(is_new_user) => (
            "may",
            "The wait times out if the workload that mounts the claim also depends on it in Terraform".to_owned(),
            Severity::Note,
        ),
        _ => return None,
    };
    let finding =
        RawFinding::new(change, format!("{} {verb} fail at apply. {waits}. {cause}.", change.label()), RULE.remedy)
            .at(Path::dotted("spec.storageClassName"))
            .severity(severity);
    Some(if severity == Severity::Danger { finding.fails(true) } else { finding })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Note, Warning};
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;
    const CLAIM: &str = "kubernetes_persistent_volume_claim_v1.data";

    fn claimed(mode: &str, waits: bool) -> TestPlan {
        let spec = json!({"storage_class_name": "late", "access_modes": ["ReadWriteOnce"], "resources": [{"requests": {"storage": "1Gi"}}]});
        let claim =
            json!({"metadata": [{"name": "data", "namespace": "shop"}], "spec": [spec], "wait_until_bound": waits});
        let class =
            object("storage.k8s.io/v1/StorageClass", "late", &format!("provisioner: a, volumeBindingMode: {mode}"));
        TestPlan::new().keep(&class).resource(CLAIM, json!({"actions": ["create"], "after": claim}))
    }

    #[test]
    fn it_is_certain_only_where_the_pod_comes_after_the_claim() {
        let web = deployment("web", "", "volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]");
        let late = claimed("WaitForFirstConsumer", true);
        late.fires(RULE, Warning, "No workload");
        late.clone().keep(&web).quiet(RULE);
        let block = json!({"address": "kubectl_manifest.r2", "expressions": {"yaml_body": {"references": [CLAIM]}}});
        for mounted in [late.clone().create(&web), late.update(&deployment("web", "", ""), &web)] {
            mounted.fires(RULE, Note, "may fail");
            mounted.top("configuration", json!({"root_module": {"resources": [block]}})).fires(
                RULE,
                Danger,
                "will fail",
            );
        }
    }

    #[test]
    fn immediate_binding_or_no_wait_raises_nothing() {
        claimed("Immediate", true).quiet(RULE);
        claimed("WaitForFirstConsumer", false).quiet(RULE);
    }
}
