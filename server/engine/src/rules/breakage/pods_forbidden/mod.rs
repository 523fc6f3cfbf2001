//! `pods-forbidden`: admission will refuse a workload's new pods. This file checks Pod Security, and the submodules
//! check LimitRanges and ResourceQuotas.

mod limit_range;
mod quota;

use crate::graph::{Graph, Key, Node, View};
use crate::kube::pod_security::{self, Level};
use crate::objects::{Problem, ProblemKind};
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Effect, Path, Severity};
use crate::rules::support::pod_resources::LimitRanges;
use crate::rules::support::refusal;
use crate::rules::support::replicas::{as_count, min_replicas};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "pods-forbidden",
    severity: Severity::Danger,
    checklist: false,
    summary: "The Namespace's Pod Security level, a ResourceQuota or a LimitRange will refuse a workload's new pods. With \
              `--cluster-dry-run`, also any policy or webhook that refuses them.",
    why: "These policies check pods, not workloads, so the API server accepts the Deployment and then refuses each \
          pod. The rollout hangs. When a policy is tightened, the running pods stay, and the failure appears only at \
          the next eviction.",
    remedy: "Make the pods comply before the policy applies to them, or loosen the policy.",
    acceptable: "When an admission webhook corrects the pods, or the cluster exempts them. Without `--cluster`, kubeplan counts only the \
                 policies and workloads in this plan.",
    check,
};

/// Why one policy refuses one workload's pods.
struct Refusal<'a> {
    policy: &'a PredictedChange,
    /// Such as ``the Pod Security level `restricted` of Namespace `shop` ``.
    policy_label: String,
    /// A clause, such as ``container `app` is privileged``.
    reason: String,
    path: Path,
    /// The pods fit if they are created before the plan's other new pods.
    depends_on_order: bool,
}

/// The admission policies of one namespace.
struct Policies<'v, 'a> {
    view: &'v View<'a>,
    level: Option<(Level, &'v Node<'a>)>,
    limit_ranges: Vec<&'v Node<'a>>,
    defaults: LimitRanges<'a>,
    quotas: Vec<quota::Quota<'v, 'a>>,
}

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let graph = context.graph();
    let mut seen = foldhash::HashSet::default();
    let is_concerned =
        |node: &&Node| node.pods.is_some() || matches!(node.key.kind, "Namespace" | "LimitRange" | "ResourceQuota");
    let changed = context.with_effect().filter_map(|change| graph.after.node(change).or(graph.before.node(change)));
    let namespaces = changed.filter(is_concerned).map(|node| {
        let namespace = if node.key.kind == "Namespace" { node.key.name } else { node.key.namespace };
        Key { cluster: node.key.cluster, namespace, ..Key::default() }
    });
    let by_reading = namespaces.filter(|place| seen.insert(*place)).flat_map(|place| in_namespace(graph, place));
    let mut findings: Vec<RawFinding> = by_reading.collect();
    for workload in context.with_effect().filter(|change| change.effect != Effect::Fails) {
        let Some(problem) = workload.problems.iter().find(|it| it.kind == ProblemKind::PodsRefused) else { continue };
        match findings.iter_mut().find(|finding| finding.change == Some(workload.index)) {
            Some(foreseen) if problem.doubt.is_none() => foreseen.rests_on = problem.rests_on,
            Some(_) => {}
            None => findings.push(refused_in_dry_run(workload, problem)),
        }
    }
    findings
}

fn refused_in_dry_run(workload: &PredictedChange, problem: &Problem) -> RawFinding {
    let message = format!(
        "The new pods of {} {} be refused. The API server accepts the change, but {}.",
        workload.label(),
        if problem.doubt.is_none() { "will" } else { "may" },
        problem.description
    );
    let finding = RawFinding::new(workload, message, &problem.fix).resting_on(problem.rests_on);
    finding.severity(refusal::severity(problem, Severity::Danger))
}

/// Whether a dry run has already judged the pods under this policy. It tries one pod, so it cannot judge a quota's sum.
fn is_tried(workload: &PredictedChange, policy: &PredictedChange) -> bool {
    let is_refused = workload.kind() == "Pod"
        && workload.problems.iter().any(|it| it.kind == ProblemKind::Admission && it.is_refusal());
    is_refused || workload.are_pods_admitted && !policy.is_reported() && policy.kind() != "ResourceQuota"
}

fn in_namespace<'a>(graph: &Graph<'a>, place: Key<'a>) -> Vec<RawFinding> {
    let (before, after) = (Policies::of(graph, &graph.before, place), Policies::of(graph, &graph.after, place));
    let (mut findings, mut refused_later_by_policy): (Vec<RawFinding>, Vec<(Refusal, Vec<String>)>) =
        (Vec::new(), Vec::new());
    for workload in graph.after.in_namespace_of(place).filter(|node| as_count(node.body.at("spec.replicas")) != Some(0))
    {
        let old = graph.before.node(workload.change);
        let creates_pods = creates_pods(graph, workload);
        for refusal in after.refusals(workload, &before).into_iter().filter(|it| !is_tried(workload.change, it.policy))
        {
            if creates_pods {
                findings.push(refused_now(workload, refusal));
                continue;
            }
            let was_refused = old.is_some_and(|old| {
                before.refusals(old, &before).iter().any(|old| old.policy_label == refusal.policy_label)
            });
            let runs_once = workload.key.kind == "Job" || workload.key.kind == "Pod";
            // A quota that stays as it is starts to refuse pods when a LimitRange stops giving them defaults.
            let ranges = before
                .limit_ranges
                .iter()
                .map(|range| range.change)
                .filter(|_| refusal.policy.kind() == "ResourceQuota");
            let cause = [refusal.policy].into_iter().chain(ranges).find(|cause| cause.is_reported());
            let Some(cause) = cause.filter(|_| !was_refused && !runs_once) else { continue };
            let refusal = Refusal { policy: cause, ..refusal };
            match refused_later_by_policy.iter_mut().find(|(first, _)| first.policy_label == refusal.policy_label) {
                Some((_, workloads)) => workloads.push(workload.label()),
                None => refused_later_by_policy.push((refusal, vec![workload.label()])),
            }
        }
    }
    findings.extend(refused_later_by_policy.into_iter().map(|(refusal, workloads)| refused_later(refusal, workloads)));
    findings
}

fn creates_pods<'a>(graph: &Graph<'a>, workload: &Node<'a>) -> bool {
    let change = workload.change;
    let old = graph.before.node(change).and_then(|old| min_replicas(&graph.before, old));
    let grows = old.zip(min_replicas(&graph.after, workload)).is_some_and(|(old, new)| new > old);
    match change.effect {
        Effect::Create | Effect::Replace | Effect::Rollout => true,
        Effect::Update => grows || change.changes("spec.jobTemplate.spec.template"),
        Effect::Fails => change.reaches_cluster && (grows || change.old.is_none() || change.changes("spec.template")),
        _ => false,
    }
}

fn refused_now(
    workload: &Node<'_>,
    Refusal { policy, policy_label, reason, path, depends_on_order }: Refusal<'_>,
) -> RawFinding {
    let outcome = match (workload.key.kind, workload.change.effect) {
        ("Pod", _) => "The apply fails.",
        (_, Effect::Rollout) => "The API server accepts the change, but the rollout cannot finish.",
        (_, Effect::Replace) => "The old pods are already deleted by then.",
        _ => "The API server accepts the change, but the pods are not created.",
    };
    let message = format!(
        "The new pods of {} will be refused by {policy_label}. The reason is that {reason}. {outcome}",
        workload.label()
    );
    let finding = RawFinding::new(workload.change, message, "Make the pods comply, or loosen the policy first.")
        .at(path)
        .naming([policy_label]);
    // A policy that this plan changes may be applied after the Pod is created.
    let fails = workload.key.is("", "Pod") && !policy.is_reported() && !depends_on_order;
    if fails { finding.fails(workload.change.old.is_some()) } else { finding }
}

fn refused_later(Refusal { policy, policy_label, reason, .. }: Refusal<'_>, workloads: Vec<String>) -> RawFinding {
    let message = format!(
        "New pods of {} will be refused by {policy_label}. In {}, {reason}. Running pods stay, but none is replaced \
         after an eviction, a node failure or the next rollout.",
        listed(workloads.iter().cloned()),
        workloads[0],
    );
    let path = policy.edits().first().map(|edit| edit.path.clone()).unwrap_or_default();
    RawFinding::new(policy, message, "Make the pods comply first, and tighten the policy in a later apply.")
        .at(path)
        .naming(workloads)
}

impl<'v, 'a> Policies<'v, 'a> {
    fn of(graph: &Graph<'a>, view: &'v View<'a>, place: Key<'a>) -> Self {
        let namespace = place.cluster_scoped(("", "Namespace"), place.namespace);
        let level =
            view.patches(namespace).chain(view.find(namespace)).find_map(|node| Some((Level::of(node.body)?, node)));
        let of_kind = |kind: &'static str| {
            view.same_kind_in_namespace(Key { kind, ..place }).filter(|node| node.key.group.is_empty())
        };
        let limit_ranges: Vec<&Node> = of_kind("LimitRange").collect();
        let defaults =
            LimitRanges(limit_ranges.iter().flat_map(|range| limit_range::entries(range, "Container")).collect());
        let quotas = of_kind("ResourceQuota")
            .filter_map(|quota| quota::Quota::of(view, &graph.before, quota, &defaults))
            .collect();
        Policies { view, level, limit_ranges, defaults, quotas }
    }

    /// The refusals of the workload's pods, at most one for each policy.
    fn refusals(&self, workload: &Node<'a>, before: &Policies<'_, 'a>) -> Vec<Refusal<'a>> {
        let Some(pods) = workload.pods else { return Vec::new() };
        let security = self.level.and_then(|(level, namespace)| {
            let violations = pod_security::violations(pods, level);
            Some(Refusal {
                policy: namespace.change,
                depends_on_order: false,
                policy_label: format!("the Pod Security level `{}` of {}", level.name(), namespace.label()),
                path: violations.first()?.path.clone(),
                reason: listed(violations.into_iter().map(|violation| violation.what)),
            })
        });
        let ranges = self.limit_ranges.iter().filter_map(|range| limit_range::refusal(range, &self.defaults, pods));
        let quotas = self.quotas.iter().filter_map(|quota| quota.refusal(workload, self, before));
        security.into_iter().chain(ranges).chain(quotas).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::Danger;
    use crate::tests::support::{TestPlan, deployment, namespace, object};

    const RULE: &str = super::RULE.id;

    const HARDENED: &str = "securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true, \
        capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";

    fn enforcing(level: &str) -> String {
        namespace(&format!("pod-security.kubernetes.io/enforce: {level}"))
    }

    fn asking(replicas: u32, memory: &str) -> String {
        let resources = format!("resources: {{requests: {{memory: {memory}}}, limits: {{memory: {memory}}}}}");
        deployment("web", &resources, "").replace("replicas: 2", &format!("replicas: {replicas}"))
    }

    fn quota(hard: &str) -> String {
        object("v1/ResourceQuota", "cap", &format!("spec: {{hard: {{{hard}}}}}"))
    }

    fn range(entry: &str) -> String {
        object("v1/LimitRange", "bounds", &format!("spec: {{limits: [{{type: Container, {entry}}}]}}"))
    }

    #[test]
    fn pod_security_refuses_a_changed_workload() {
        let privileged = deployment("web", "securityContext: {privileged: true}", "");
        let changed = TestPlan::new().update(&deployment("web", "", ""), &privileged);
        changed.clone().keep(&enforcing("baseline")).fires(RULE, Danger, "container `app` is privileged");
        changed.clone().keep(&enforcing("privileged")).quiet(RULE);
        changed.keep(&namespace("pod-security.kubernetes.io/warn: restricted")).quiet(RULE);
    }

    #[test]
    fn a_raised_level_names_the_unchanged_workloads_that_it_refuses() {
        let raised = TestPlan::new()
            .update(&enforcing("baseline"), &enforcing("restricted"))
            .keep(&deployment("safe", HARDENED, ""));
        raised.quiet(RULE);
        raised.keep(&deployment("web", "", "")).fires(RULE, Danger, "New pods of Deployment `shop/web` will");
    }

    #[test]
    fn a_quota_counts_every_workload() {
        let capped = TestPlan::new().keep(&quota("requests.memory: 4Gi"));
        capped.clone().update(&asking(2, "1Gi"), &asking(5, "1Gi")).fires(RULE, Danger, "`requests.memory`");
        capped.clone().update(&asking(2, "1Gi"), &asking(4, "1Gi")).quiet(RULE);
        let other = asking(2, "1Gi").replace("web", "other");
        capped.keep(&other).update(&asking(2, "1Gi"), &asking(3, "1Gi")).fires(RULE, Danger, "`5Gi`");
        let lowered = TestPlan::new().update(&quota("pods: 9"), &quota("pods: 3"));
        lowered.keep(&asking(4, "1Gi")).fires(RULE, Danger, "none is replaced");
    }

    #[test]
    fn a_full_quota_leaves_a_rollout_no_room() {
        let bumped = |replicas| {
            TestPlan::new().update(&asking(replicas, "1Gi"), &asking(replicas, "1Gi").replace("web:1", "web:2"))
        };
        bumped(2).keep(&quota("pods: 2")).fires(RULE, Danger, "one more pod");
        bumped(2).keep(&quota("pods: 3")).quiet(RULE);
        // A quarter of four pods may be unavailable, which makes room.
        bumped(4).keep(&quota("pods: 4")).quiet(RULE);
    }

    #[test]
    fn a_quota_needs_an_amount_which_a_range_can_give() {
        let created = TestPlan::new().keep(&quota("limits.cpu: 4")).create(&deployment("web", "", ""));
        created.fires(RULE, Danger, "sets no `limits.cpu`");
        created.keep(&range("default: {cpu: 500m}")).quiet(RULE);
    }

    #[test]
    fn a_range_bounds_each_container() {
        let grown = TestPlan::new().update(&asking(2, "1Gi"), &asking(2, "3Gi"));
        grown.clone().keep(&range("max: {memory: 2Gi}")).fires(RULE, Danger, "above the maximum of `2Gi`");
        grown.keep(&range("max: {memory: 3072Mi}")).quiet(RULE);
        let request_only = deployment("web", "resources: {requests: {cpu: 2}}", "");
        TestPlan::new().create(&request_only).keep(&range("default: {cpu: 1}")).fires(RULE, Danger, "default limit");
    }
}
