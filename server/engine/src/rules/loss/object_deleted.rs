//! `object-deleted`: the plan deletes, for good, something that runs pods, serves traffic or stores data.

use foldhash::HashSet;

use crate::kube::workload::Pods;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Route, Severity};
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding, Rule, cloud};

pub static RULE: Rule = Rule {
    id: "object-deleted",
    severity: Severity::Warning,
    checklist: false,
    summary: "A Kubernetes object or cloud resource that serves traffic, runs workloads or stores data is permanently \
              deleted.",
    why: "Terraform deletes any resource that is removed from the code, from a module or from a `for_each`. In a long \
          plan, that deletion is easy to miss.",
    remedy: "Check that nothing uses the resource. To stop managing it and leave it running, use a `removed` block \
             with `destroy = false`.",
    acceptable: "When the pull request is meant to retire the resource.",
    check,
};

/// The last words of the kinds that hold data, or are a cluster themselves.
const STORES: [&str; 16] = [
    "bucket",
    "cluster",
    "database",
    "db",
    "disk",
    "elasticsearch",
    "filesystem",
    "kafka",
    "mariadb",
    "mongodb",
    "postgresql",
    "queue",
    "redis",
    "table",
    "topic",
    "volume",
];

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let deleted = || {
        context.acted_on().filter(|change| change.operation == Operation::Delete && change.resource.deposed.is_none())
    };
    let releases: HashSet<&str> =
        deleted().filter(|change| change.route == Route::HelmRelease).map(|change| &*change.resource.address).collect();
    // The finding for an uninstalled release covers the release's objects.
    let needs_own_finding =
        |change: &&PredictedChange| change.route != Route::Helm || !releases.contains(&*change.resource.address);
    let finding = |change: &PredictedChange| {
        let (severity, loss) = match change.route {
            Route::HelmRelease => (Severity::Warning, uninstalled(context, change)),
            _ => loss(change).map(|(severity, loss)| (severity, loss.to_owned()))?,
        };
        let (how, remedy) = match change.route {
            Route::Helm => (
                "is deleted, because its chart no longer renders it",
                "Check that nothing uses the object, or set the Helm value that keeps it in the chart.",
            ),
            _ => ("is permanently deleted", RULE.remedy),
        };
        Some(RawFinding::new(change, format!("{} {how}. {loss}", change.label()), remedy).severity(severity))
    };
    let objects = deleted().filter(|change| change.route != Route::Other).filter(needs_own_finding);
    objects.filter_map(finding).chain(cloud::loss::deleted(context)).collect()
}

fn uninstalled(context: &Context<'_>, release: &PredictedChange) -> String {
    // A release's objects come directly after it in the list of changes.
    let objects = context.changes[release.index + 1..]
        .iter()
        .take_while(|change| change.resource.address == release.resource.address);
    match listed(
        objects
            .filter(|object| object.operation == Operation::Delete && loss(object).is_some())
            .map(|change| change.label()),
    ) {
        names if names.is_empty() => {
            "Helm deletes all of the chart's objects, including any PersistentVolumeClaims.".to_owned()
        }
        names => format!("Helm deletes all of the chart's objects, including {names}."),
    }
}

fn loss(change: &PredictedChange) -> Option<(Severity, &'static str)> {
    let before = change.before();
    let is_built_in = crate::kube::schema::is_namespaced(change.group(), change.kind()).is_some();
    // `crossplane-destroy` knows what becomes of a managed resource.
    let is_store = !is_built_in
        && before.at("spec.forProvider").is_null()
        && STORES.iter().any(|ending| change.kind().to_lowercase().ends_with(ending));
    let is_pruned = || !before.at("metadata.finalizers").is_empty() || before.at("spec.prune").is_true();
    let loss = match (change.group(), change.kind()) {
        _ if is_store => "Any data that it holds is deleted too.",
        (_, "Job") => return None,
        _ if as_count(before.at("spec.replicas")) == Some(0) => return Some((Severity::Note, "It runs no pods.")),
        (_, "CronJob") if before.at("spec.suspend").is_true() => return Some((Severity::Note, "It was suspended.")),
        (_, "CronJob") => "Its Jobs no longer run.",
        _ if Pods::of(before).is_some() => "All of its pods stop.",
        ("", "Service") if before.at("spec.type").as_str() == Some("LoadBalancer") => {
            "Its load balancer and the load balancer's address are released."
        }
        (_, "Service") => "Its DNS name stops resolving for every client.",
        (
            _,
            "Ingress" | "Gateway" | "HTTPRoute" | "GRPCRoute" | "TLSRoute" | "TCPRoute" | "IngressRoute"
            | "VirtualService" | "Route" | "HTTPProxy",
        ) => "Its hosts and paths are no longer served.",
        (_, "APIService") => "The API that it serves becomes unavailable.",
        ("helm.toolkit.fluxcd.io", "HelmRelease") => "Flux uninstalls the release.",
        ("argoproj.io", "ApplicationSet") => {
            "Argo CD deletes the ApplicationSet's Applications, and everything that they deployed."
        }
        ("argoproj.io", "Application") | ("kustomize.toolkit.fluxcd.io", "Kustomization") if is_pruned() => {
            "Everything that it deployed is deleted by its controller."
        }
        ("pkg.crossplane.io", "Provider" | "Configuration") => {
            "Crossplane removes the package's CRDs, and stops managing their objects."
        }
        ("karpenter.sh", "NodePool") => "Karpenter drains and removes the pool's nodes.",
        _ => return None,
    };
    Some((Severity::Warning, loss))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Note, Warning};
    use crate::tests::support::{TestPlan, deployment, object, rendered};

    const RULE: &str = super::RULE.id;

    #[test]
    fn what_runs_or_serves_is_named() {
        TestPlan::new().delete(&deployment("web", "", "")).fires(RULE, Warning, "pods stop");
        TestPlan::new().delete(&object("v1/Service", "web", "")).fires(RULE, Warning, "stops resolving");
        TestPlan::new().delete(&object("postgresql.cnpg.io/v1/Cluster", "db", "")).fires(RULE, Warning, "holds");
        TestPlan::new()
            .delete(&deployment("web", "", "").replace("replicas: 2", "replicas: 0"))
            .fires(RULE, Note, "no pods");
    }

    #[test]
    fn what_stays_or_does_not_matter_raises_nothing() {
        let web = deployment("web", "", "");
        TestPlan::new().delete(&object("v1/ConfigMap", "web", "")).quiet(RULE);
        TestPlan::new().delete(&web.replace("apps/v1", "batch/v1").replace("Deployment", "Job")).quiet(RULE);
        TestPlan::new().delete(&web).create(&web).quiet(RULE);
        TestPlan::new().delete(&web).with("change/before/apply_only", json!(true)).quiet(RULE);
    }

    #[test]
    fn a_dropped_load_balancer_is_not_missed() {
        let deleted = json!({"actions": ["delete"], "before": {"id": "orders"}});
        TestPlan::new().resource("aws_lb.orders", deleted.clone()).fires(RULE, Warning, "aws_lb.orders");
        TestPlan::new().resource("aws_s3_object.orders", deleted).quiet(RULE);
    }

    #[test]
    fn an_uninstalled_release_is_one_finding() {
        let objects = rendered(&[&deployment("web", "", ""), &object("v1/Service", "web", "")]);
        let plan = TestPlan::new().helm(objects, json!({})).with("change/actions", json!(["delete"]));
        plan.with("change/after", json!(null)).fires(RULE, Warning, "Deployment `shop/web` and Service `shop/web`");
    }
}
