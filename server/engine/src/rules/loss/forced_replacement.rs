//! `forced-replacement`: Terraform deletes an object and creates it again. The finding says why, and what the gap costs
//! for that kind.

use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::{Effect, Route, Severity};
use crate::rules::support::replacement::{cause, forcing_fields};
use crate::rules::{Context, RawFinding, Rule, cloud};

pub static RULE: Rule = Rule {
    id: "forced-replacement",
    severity: Severity::Danger,
    checklist: false,
    summary: "An object is deleted and created again instead of being updated.",
    why: "Between the delete and the create the object does not exist. A workload's pods all stop, with no rolling \
          update and no regard for disruption budgets, and a Service gets a new address. A node pool's pods \
          are evicted.",
    remedy: "Undo the change that forces it, or create the new object under another name, move the traffic over, and \
             remove the old one in a later apply.",
    acceptable: "When nothing depends on the object for the seconds that it is gone, as with a finished Job. Such \
                 replacements are only notes.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    // The finding for a replaced release covers the release's objects.
    let is_with_release = |change: &PredictedChange| {
        change.route == Route::Helm && matches!(change.resource.operation, Operation::Replace { .. })
    };
    let is_replaced = |change: &&PredictedChange| {
        change.effect == Effect::Replace || change.effect == Effect::Fails && change.reaches_cluster
    };
    let objects = context.acted_on().filter(|change| change.route != Route::Other && !is_with_release(change));
    objects.filter(is_replaced).filter_map(replacement).chain(cloud::loss::replaced(context)).collect()
}

fn replacement(change: &PredictedChange) -> Option<RawFinding> {
    let Operation::Replace { create_first } = change.operation else { return None };
    let (severity, cost) = cost(change, create_first);
    let order = match (create_first, change.is_renamed()) {
        (true, _) => "is replaced: the new one is created, then the old one deleted",
        (false, true) => "is replaced: the old one is deleted, then the new one created",
        (false, false) => "is deleted and then created again",
    };
    let (cause, remedy) = cause(change);
    let remedy = match severity {
        Severity::Note => "Nothing, if that is intended.".to_owned(),
        _ => format!("{remedy} {}", alternative(change)),
    };
    let finding = RawFinding::new(change, format!("{} {order}. {cause} {cost}", change.label()), remedy);
    Some(finding.severity(severity).at(forcing_fields(change).into_iter().next().unwrap_or_default()))
}

fn cost(change: &PredictedChange, create_first: bool) -> (Severity, &'static str) {
    let before = change.before();
    let is_scaled_down = before.at("spec.replicas").as_i64() == Some(0);
    match change.kind() {
        _ if change.route == Route::HelmRelease => {
            (Severity::Danger, "Helm uninstalls the release and installs it anew, so all of its pods go down.")
        }
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "ReplicationController" | "Pod" => match () {
            () if is_scaled_down => (Severity::Note, "It runs no pods, so that costs nothing."),
            () if change.kind() == "Pod" && !create_first => {
                (Severity::Danger, "It is down until the new one is ready.")
            }
            () if create_first => {
                (Severity::Warning, "All of its old pods stop at once, whether or not the new ones serve.")
            }
            () => (Severity::Danger, "All of its pods go down at once, and stay down until the new ones are ready."),
        },
        "Service" if before.at("spec.type").as_str() == Some("LoadBalancer") => {
            (Severity::Danger, "It loses its load balancer and that address, so clients fail until DNS follows.")
        }
        "Service"
            if before.at("spec.type").as_str() == Some("ExternalName")
                || before.at("spec.clusterIP").as_str() == Some("None") =>
        {
            (Severity::Warning, "Its DNS name does not resolve in between.")
        }
        "Service" => {
            (Severity::Warning, "It loses its cluster IP, so open connections break and cached addresses go stale.")
        }
        "Ingress" | "Gateway" => {
            (Severity::Warning, "Its hosts are not served in between, and it may get a new address.")
        }
        "Namespace" | "CustomResourceDefinition" => (Severity::Danger, "Everything in it is deleted with it."),
        "PersistentVolumeClaim" | "PersistentVolume" => {
            (Severity::Danger, "The new one does not get the old one's data.")
        }
        "Job" => (Severity::Note, "The Job runs again, and a run in progress is stopped."),
        "ServiceAccount" => (Severity::Warning, "The tokens of its running pods stop working."),
        _ if crate::kube::schema::is_namespaced(change.group(), change.kind()).is_none() => {
            (Severity::Warning, "Its controller may tear down what it made for the old one.")
        }
        _ if create_first => (Severity::Note, "That costs nothing much."),
        _ => (Severity::Note, "It is missing for a moment, which costs nothing much."),
    }
}

fn alternative(change: &PredictedChange) -> &'static str {
    match change.operation {
        Operation::Replace { create_first: false } if change.is_renamed() => {
            "Otherwise add the new one first and remove the old one in a later apply, or set `create_before_destroy`."
        }
        _ => "Otherwise create it under a new name, move what uses it over, and remove the old one in a later apply.",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Note, Warning};
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;

    #[test]
    fn names_each_cause() {
        let web = deployment("web", "", "");
        let causes = [
            ("replace_because_tainted", "tainted"),
            ("replace_by_request", "`-replace`"),
            ("replace_by_triggers", "`replace_triggered_by`"),
        ];
        for (reason, words) in causes {
            TestPlan::new().replace(&web, &web).with("action_reason", json!(reason)).fires(RULE, Danger, words);
        }
        let renamed = TestPlan::new().replace(&web, &web.replace("name: web,", "name: web2,"));
        renamed.with("change/replace_paths", json!([["name"]])).fires(RULE, Danger, "`metadata.name` forces");
    }

    #[test]
    fn weighs_the_cost() {
        let replaced = |object: String| TestPlan::new().replace(&object, &object);
        replaced(object("v1/Service", "web", "spec: {type: LoadBalancer, ports: [{port: 80}]}")).fires(
            RULE,
            Danger,
            "load balancer",
        );
        replaced(object("v1/Service", "web", "spec: {ports: [{port: 80}]}")).fires(RULE, Warning, "cluster IP");
        replaced(object("v1/ConfigMap", "web", "")).fires(RULE, Note, "nothing much");
        replaced(deployment("web", "", "").replace("replicas: 2", "replicas: 0")).fires(RULE, Note, "no pods");
    }

    #[test]
    fn an_unknown_resource_is_a_warning_and_a_random_id_is_not() {
        let change = json!({"actions": ["delete", "create"], "before": {"engine": "a"}, "after": {"engine": "b"}, "replace_paths": [["engine"]]});
        TestPlan::new().resource("other_thing.orders", change.clone()).fires(RULE, Warning, "`engine` forces");
        TestPlan::new().resource("random_id.release", change).quiet(RULE);
    }

    #[test]
    fn says_whether_kubernetes_would_have_taken_it_in_place() {
        let pod = |attribute: &str| {
            let side = |value| {
                let mut container = json!({"name": "a", "image": "a"});
                container[attribute] = json!(value);
                json!({"metadata": [{"name": "a"}], "spec": [{"container": [container]}]})
            };
            let change = json!({"actions": ["delete", "create"], "before": side("one"), "after": side("two"),
                "replace_paths": [["spec", 0, "container", 0, attribute]]});
            TestPlan::new().resource("kubernetes_pod_v1.a", change)
        };
        pod("image").fires(RULE, Danger, "Kubernetes would take it in place");
        pod("working_dir").fires(RULE, Danger, "workingDir` forces that. ");

        let web = deployment("web", "", "");
        let forced = |after: String| {
            TestPlan::new().replace(&web, &after).with("change/after/force_new", json!(true)).fires(
                RULE,
                Danger,
                "`force_new",
            )
        };
        assert!(forced(web.replace("web:1", "web:2")).remedy.contains("would take"));
        assert!(forced(web.replace("app: web", "app: shop")).remedy.contains("would refuse"));
    }

    #[test]
    fn an_update_is_no_replacement() {
        TestPlan::new().update(&deployment("web", "", ""), &deployment("web", "tty: true", "")).quiet(RULE);
    }
}
