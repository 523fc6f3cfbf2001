//! `data-loss`: the plan deletes a PersistentVolumeClaim, a PersistentVolume or a StatefulSet's claims. `cloud` does
//! the same for databases, buckets, disks, queues and keys.

use crate::graph::{Graph, Node};
use crate::kube::workload::{Pods, named};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Route, Severity, code};
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding, Rule, cloud};
use crate::value::Value;

pub static RULE: Rule = Rule {
    id: "data-loss",
    severity: Severity::Danger,
    checklist: false,
    summary: "A PersistentVolumeClaim or PersistentVolume is deleted or replaced: directly, by a chart, or by a \
              StatefulSet's retention policy. The rule also covers cloud databases, buckets, disks, queues and \
              encryption keys.",
    why: "With the usual reclaim policy, `Delete`, deleting a claim also deletes its disk. A replacement starts empty, \
          and encrypted data is unreadable without its key.",
    remedy: "Take a snapshot, and set the volume's reclaim policy to `Retain` before the apply. Protect resources that \
             hold data with `prevent_destroy`, or in a chart with `helm.sh/resource-policy: keep`.",
    acceptable: "When the resource holds only a cache, or its data has been moved.",
    check,
};

const RETAIN_VOLUME: &str = "Take a snapshot, and set the volume's reclaim policy to `Retain` before the apply.";
const RETENTION: &str = "spec.persistentVolumeClaimRetentionPolicy";
const RECLAIM: &str = "spec.persistentVolumeReclaimPolicy";

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let check = |change: &PredictedChange| match (change.group(), change.kind()) {
        ("", "PersistentVolumeClaim") if change.loses_old() => claim(context.graph(), change),
        ("", "PersistentVolume") => volume(change),
        ("apps", "StatefulSet") if change.route != Route::Patch => stateful_set(change),
        _ if change.route == Route::HelmRelease => claims_of_hooks(change),
        _ => None,
    };
    context
        .with_effect()
        .flat_map(|change| check(change).into_iter().chain(volume_turns_temporary(change)))
        .chain(cloud::loss::lost_data(context))
        .collect()
}

fn how_it_is_lost(change: &PredictedChange) -> String {
    match (change.operation, change.route) {
        (Operation::Delete, Route::Helm) if change.resource.operation == Operation::Update => {
            "deleted by the chart's upgrade".into()
        }
        (Operation::Delete, Route::Helm) => "deleted with its release".into(),
        (Operation::Delete, _) => "deleted".into(),
        _ if change.forcing_paths.is_empty() => "replaced".into(),
        _ => format!("replaced because of {}", listed(change.forcing_paths.iter().map(code))),
    }
}

fn claim(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let claim = graph.before.node(change)?;
    let policy = |holder: &Node| {
        Some(holder.body.at(if holder.key.group.is_empty() { RECLAIM } else { "reclaimPolicy" }).as_str()?.to_owned())
    };
    // The volume's policy takes precedence, because it may have been changed from the StorageClass's.
    let live = change.live.as_deref().unwrap_or(&Value::Null);
    let bound_to =
        live.at("spec.volumeName").as_str().map(|name| claim.key.cluster_scoped(("", "PersistentVolume"), name));
    let holders = bound_to.into_iter().chain(claim.references.iter().map(|reference| reference.target));
    let policy = holders.filter_map(|key| graph.before.find(key)).find_map(policy);
    let (what, how) = (claim.label(), how_it_is_lost(change));
    let (severity, mut message) = match policy.as_deref() {
        _ if live.at("status.phase").as_str() == Some("Pending") && bound_to.is_none() => {
            (Severity::Warning, format!("{what} is {how}. It is not bound to a volume now, so it holds no data yet."))
        }
        Some("Retain") => (
            Severity::Warning,
            format!(
                "{what} is {how}, and its pods lose their data. The volume is retained, but no new claim binds to it \
                 automatically."
            ),
        ),
        Some(_) => (
            Severity::Danger,
            format!("{what} is {how}, and its data is lost. The volume's reclaim policy is not `Retain`."),
        ),
        None => (
            Severity::Danger,
            format!(
                "{what} is {how}, and its data is lost. The data survives only if the volume's reclaim policy is \
                 `Retain`, and the plan does not show the volume."
            ),
        ),
    };
    let stays_up = |user: &&Node| user.pods.is_some() && user.change.operation == Operation::Keep;
    let users: Vec<String> =
        graph.before.referrers(claim).map(|(user, _)| user).filter(stays_up).map(Node::label).collect();
    if !users.is_empty() {
        message += &format!(" The deletion waits for as long as the pods of {} mount the claim.", listed(users));
    }
    if change.provider_facts.has_unknown_layers && change.resource.operation == Operation::Update {
        message +=
            " A part of the release's values is known only after apply, so check whether that part keeps the claim.";
    }
    let remedy = match change.route {
        Route::Helm => {
            format!("{RETAIN_VOLUME} To keep the claim, annotate it with `helm.sh/resource-policy: keep` first.")
        }
        _ if change.operation == Operation::Delete => {
            format!("{RETAIN_VOLUME} To keep the claim, use a `removed` block with `destroy = false`.")
        }
        _ => "Undo the change, or create a second claim and copy the data to it.".to_owned(),
    };
    Some(
        RawFinding::new(change, message, remedy)
            .resting_on(change.live.as_ref().map(|_| crate::report::Basis::Cluster))
            .severity(severity)
            .at(change.forcing_paths.first().cloned().unwrap_or_default()),
    )
}

fn volume_turns_temporary(workload: &PredictedChange) -> Option<RawFinding> {
    let (old, new) = Pods::of(workload.before()).zip(Pods::of(workload.after()))?;
    let (volume, claim) = new.spec().get("volumes").items().iter().find_map(|volume| {
        let was = old.spec().get("volumes").items().iter().find(|old| old.get("name") == volume.get("name"))?;
        let claim = was.at("persistentVolumeClaim.claimName");
        (volume.get("emptyDir").as_map().is_some() && !claim.is_empty()).then_some((volume, claim))
    })?;
    let message = format!(
        "The volume {} of {} changes from the claim {} to an `emptyDir`. The pods start without their data, and lose \
         what they write whenever a pod is replaced.",
        code(volume.get("name")),
        workload.label(),
        code(claim)
    );
    let finding = RawFinding::new(workload, message, "Keep the claim, unless the volume holds only a cache.");
    Some(finding.severity(Severity::Warning).at(new.path("spec.volumes").with(named(volume))))
}

fn claims_of_hooks(release: &PredictedChange) -> Option<RawFinding> {
    let claims = &release.provider_facts.recreated_claims;
    let message = format!(
        "{} loses the data of {}. A PersistentVolumeClaim that is a hook is deleted and created again by every upgrade.",
        release.label(),
        listed(claims.iter().map(code))
    );
    let remedy = format!("{RETAIN_VOLUME} To keep a claim, run its hook only at `pre-install`.");
    (!claims.is_empty()).then(|| RawFinding::new(release, message, remedy))
}

fn volume(change: &PredictedChange) -> Option<RawFinding> {
    // A volume made by hand is retained unless it says otherwise.
    let is_retained = |volume: &Value| volume.at(RECLAIM).as_str().is_none_or(|policy| policy == "Retain");
    let (label, how) = (change.label(), how_it_is_lost(change));
    Some(match (change.loses_old(), is_retained(change.before())) {
        (true, false) => RawFinding::new(
            change,
            format!("{label} is {how}, and its data is lost. Its reclaim policy is not `Retain`."),
            RETAIN_VOLUME,
        ),
        (true, true) => {
            let message = format!(
                "{label} is {how}, and its claim loses the volume. The underlying disk is retained, but the deletion \
                 waits while a claim is bound to the volume."
            );
            RawFinding::new(change, message, "Move the pods to a new volume and claim first.")
                .severity(Severity::Warning)
        }
        (false, true) if change.old.is_some() && !is_retained(change.after()) => {
            let message = format!(
                "{label} is no longer retained. Its data is lost when its claim is deleted, or immediately if the \
                 claim is already deleted."
            );
            RawFinding::new(change, message, "Keep `Retain` for as long as the data matters.")
                .severity(Severity::Warning)
                .at(Path::dotted(RECLAIM))
        }
        _ => return None,
    })
}

fn stateful_set(change: &PredictedChange) -> Option<RawFinding> {
    let (before, after, label) = (change.before(), change.after(), change.label());
    let templates = |set: &Value| -> Vec<String> {
        set.at("spec.volumeClaimTemplates").items().iter().map(|template| code(template.at("metadata.name"))).collect()
    };
    let deletes = |set: &Value, when: &str| set.at(RETENTION).get(when).as_str() == Some("Delete");
    let claims = Some(templates(before)).filter(|claims| !claims.is_empty())?;
    let retain =
        |when: &str| format!("Set `{RETENTION}.{when}` to `Retain` in a separate apply first, or take snapshots.");
    if change.loses_old() {
        if deletes(before, "whenDeleted") {
            let message = format!(
                "{label} is {}, and the data of all its pods is lost. With `whenDeleted: Delete`, Kubernetes deletes their claims ({}) too.",
                how_it_is_lost(change),
                listed(claims)
            );
            return Some(RawFinding::new(change, message, retain("whenDeleted")));
        }
        let is_renamed = change.is_renamed() || claims.iter().any(|claim| !templates(after).contains(claim));
        let message = format!(
            "The pods of {label} start with empty volumes. Claims are named after the StatefulSet and its templates, \
             so the old claims are left unused."
        );
        let finding = RawFinding::new(
            change,
            message,
            "Keep the names of the StatefulSet and its templates, or copy the data to the new claims.",
        );
        return (is_renamed && change.new.is_some()).then(|| finding.severity(Severity::Warning));
    }
    let replicas =
        |set: &Value| if set.at("spec.replicas").is_null() { Some(1) } else { as_count(set.at("spec.replicas")) };
    if let Some((from, to)) = replicas(before).zip(replicas(after))
        && to < from
        && deletes(after, "whenScaled")
    {
        let message = format!(
            "{label} scales from {} to {}, and the data of the removed pods is lost. With `whenScaled: Delete`, \
             Kubernetes deletes their claims ({}).",
            code(from),
            code(to),
            listed(claims)
        );
        return Some(RawFinding::new(change, message, retain("whenScaled")).at(Path::dotted("spec.replicas")));
    }
    let when = ["whenDeleted", "whenScaled"].into_iter().find(|when| deletes(after, when) && !deletes(before, when))?;
    let message = format!(
        "{label} stops keeping its claims. With `{when}: Delete`, a later change can delete the claims and their data."
    );
    let finding = RawFinding::new(change, message, "Keep `Retain` for as long as the data matters.");
    Some(finding.severity(Severity::Warning).at(Path::dotted(RETENTION)))
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;

    fn claim(size: &str) -> String {
        let spec = format!(
            "spec: {{storageClassName: fast, accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}}}"
        );
        object("v1/PersistentVolumeClaim", "journal", &spec)
    }

    fn database(replicas: u32, policy: &str) -> String {
        let more = format!(
            "replicas: {replicas}, persistentVolumeClaimRetentionPolicy: {{{policy}}}, volumeClaimTemplates: [{{metadata: {{name: data}}}}]"
        );
        deployment("db", "", "").replace("Deployment", "StatefulSet").replace("replicas: 2", &more)
    }

    #[test]
    fn a_deleted_claim_loses_its_data_and_an_expanded_one_does_not() {
        TestPlan::new().delete(&claim("1Gi")).fires(RULE, Danger, "is deleted, and its data is lost");
        TestPlan::new().replace(&claim("2Gi"), &claim("1Gi")).fires(RULE, Danger, "is replaced");
        TestPlan::new().update(&claim("1Gi"), &claim("2Gi")).quiet(RULE);
        TestPlan::new().kubectl(&["forget"], Some(&claim("1Gi")), None).quiet(RULE);
    }

    #[test]
    fn a_class_that_retains_softens_it() {
        let class = object("storage.k8s.io/v1/StorageClass", "fast", "reclaimPolicy: Retain");
        TestPlan::new().keep(&class).delete(&claim("1Gi")).fires(RULE, Warning, "retained");
    }

    #[test]
    fn a_volume_is_judged_by_its_policy() {
        let volume = |policy: &str| {
            object("v1/PersistentVolume", "disk", &format!("spec: {{persistentVolumeReclaimPolicy: {policy}}}"))
        };
        TestPlan::new().delete(&volume("Delete")).fires(RULE, Danger, "lost");
        TestPlan::new().update(&volume("Retain"), &volume("Delete")).fires(RULE, Warning, "no longer retained");
        TestPlan::new().update(&volume("Delete"), &volume("Retain")).quiet(RULE);
    }

    #[test]
    fn a_retention_policy_deletes_claims() {
        let (scaled, deleted) = ("whenScaled: Delete", "whenDeleted: Delete");
        TestPlan::new().update(&database(3, scaled), &database(1, scaled)).fires(RULE, Danger, "from `3` to `1`");
        TestPlan::new().delete(&database(3, deleted)).fires(RULE, Danger, "(`data`)");
        TestPlan::new().update(&database(3, ""), &database(3, deleted)).fires(RULE, Warning, "stops keeping");
        TestPlan::new().update(&database(1, scaled), &database(3, scaled)).quiet(RULE);
        TestPlan::new().update(&database(3, deleted), &database(1, deleted)).quiet(RULE);
        TestPlan::new().replace(&database(3, scaled), &database(3, scaled)).quiet(RULE);
    }

    #[test]
    fn a_renamed_template_starts_empty() {
        let renamed = database(3, "").replace("name: data", "name: storage");
        TestPlan::new().replace(&database(3, ""), &renamed).fires(RULE, Warning, "empty volumes");
    }

    #[test]
    fn a_claim_that_becomes_an_empty_dir_leaves_the_pods_without_data() {
        let [claim, empty] = ["persistentVolumeClaim: {claimName: data}", "emptyDir: {}"].map(|source| {
            crate::tests::support::deployment("web", "", &format!("volumes: [{{name: data, {source}}}]"))
        });
        TestPlan::new().update(&claim, &empty).fires(RULE, Warning, "from the claim `data` to an `emptyDir`");
        TestPlan::new().update(&empty, &claim).quiet(RULE);
    }
}
