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
    why: "The object does not exist between the delete and the create. All of a workload's pods stop, with no rolling \
          update and regardless of disruption budgets. A Service gets a new IP address, and a node pool's pods are \
          evicted.",
    remedy: "Undo the change that forces the replacement. Or create the new object under another name, move the \
             traffic to it, and remove the old object in a later apply.",
    acceptable: "When nothing depends on the object during the seconds that it is absent, as with a finished Job. Such \
                 a replacement is only a note.",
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
        (true, _) => "is replaced: the new object is created, and then the old one is deleted",
        (false, true) => "is replaced: the old object is deleted, and then the new one is created",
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
            (Severity::Danger, "Helm uninstalls the release and installs it again, so all of its pods go down.")
        }
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "ReplicationController" | "Pod" => match () {
            () if is_scaled_down => (Severity::Note, "The workload runs no pods, so the replacement is harmless."),
            () if change.kind() == "Pod" && !create_first => {
                (Severity::Danger, "The Pod is down until the new one is ready.")
            }
            () if create_first => {
                (Severity::Warning, "All of the old pods stop at once, whether or not the new ones are ready.")
            }
            () => (
                Severity::Danger,
                "All of the workload's pods go down at once, and stay down until the new ones are ready.",
            ),
        },
        "Service" if before.at("spec.type").as_str() == Some("LoadBalancer") => (
            Severity::Danger,
            "The Service loses its load balancer and the load balancer's address, so clients fail until DNS is \
             updated.",
        ),
        "Service"
            if before.at("spec.type").as_str() == Some("ExternalName")
                || before.at("spec.clusterIP").as_str() == Some("None") =>
        {
            (Severity::Warning, "The Service's DNS name does not resolve during the replacement.")
        }
        "Service" => (
            Severity::Warning,
            "The Service loses its cluster IP, so open connections break and cached addresses go stale.",
        ),
        "Ingress" | "Gateway" => {
            (Severity::Warning, "The object's hosts are not served during the replacement, and its address may change.")
        }
        "Namespace" | "CustomResourceDefinition" => {
            (Severity::Danger, "Everything that the object contains is deleted with it.")
        }
        "PersistentVolumeClaim" | "PersistentVolume" => {
            (Severity::Danger, "The new object does not get the old one's data.")
        }
        "Job" => (Severity::Note, "The Job runs again, and a run in progress is stopped."),
        "ServiceAccount" => (Severity::Warning, "The tokens of running pods that use the ServiceAccount stop working."),
        _ if crate::kube::schema::is_namespaced(change.group(), change.kind()).is_none() => {
            (Severity::Warning, "The object's controller may delete what it created for the old object.")
        }
        _ if create_first => (Severity::Note, "The replacement is unlikely to cause harm."),
        _ => (Severity::Note, "The object is missing for a moment, which is unlikely to cause harm."),
    }
}

fn alternative(change: &PredictedChange) -> &'static str {
    match change.operation {
        _ if change.is("", "Namespace") => {
            "Otherwise add a second Namespace, move every object to it, and remove the old one in a later apply."
        }
        Operation::Replace { create_first: false } if change.is_renamed() => {
            "Otherwise add the new object first and remove the old one in a later apply, or set \
             `create_before_destroy`."
        }
        _ => {
            "Otherwise create the object under a new name, switch whatever uses it to that name, and remove the old \
             object in a later apply."
        }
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
        replaced(object("v1/ConfigMap", "web", "")).fires(RULE, Note, "unlikely to cause harm");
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
        pod("image").fires(RULE, Danger, "Kubernetes would accept an in-place update");
        pod("working_dir").fires(RULE, Danger, "workingDir` forces the replacement. ");

        let web = deployment("web", "", "");
        let forced = |after: String| {
            TestPlan::new().replace(&web, &after).with("change/after/force_new", json!(true)).fires(
                RULE,
                Danger,
                "`force_new",
            )
        };
        assert!(forced(web.replace("web:1", "web:2")).remedy.contains("would accept"));
        assert!(forced(web.replace("app: web", "app: shop")).remedy.contains("would refuse"));
    }

    #[test]
    fn an_update_is_no_replacement() {
        TestPlan::new().update(&deployment("web", "", ""), &deployment("web", "tty: true", "")).quiet(RULE);
    }
}
