//! `dangling-reference`: the plan removes something that another object still needs. This file checks references to
//! objects, keys and Service ports. The submodules check role bindings, CRDs, labels and container ports, and `cloud` checks
//! cloud identities. `missing` checks new references against the cluster.

mod binding;
mod definition;
mod missing;
mod ports;
mod selectors;

use foldhash::HashSet;

use crate::graph::{Graph, Need, Node, Part, Reference, Relation};
use crate::objects::label;
use crate::predict::PredictedChange;
use crate::report::{Effect, Path, Severity, code};
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "dangling-reference",
    severity: Severity::Danger,
    checklist: false,
    summary: "Something that is still in use is removed: an object, a key, a port, a pod label, a role binding, or a CRD's version \
              or field. The rule also covers a ServiceAccount that loses its cloud identity, and a role that loses its \
              `aws-auth` mapping or EKS access entry.",
    why: "Kubernetes does not check references, so the apply succeeds. Running pods often keep working until their \
          next restart, so the outage comes days after its cause.",
    remedy: "Remove the references first, and remove what they refer to in a later apply.",
    acceptable: "When something outside this plan provides the missing object under the same name. Optional references \
                 raise no finding, and without `--cluster` neither do references to objects that Terraform never \
                 managed.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let (graph, mut findings) = (context.graph(), crate::rules::cloud::lost_access(context));
    for node in graph.after.nodes() {
        let mut seen = HashSet::default();
        let found = node.references.iter().filter_map(|reference| {
            dangling(graph, node, reference).or_else(|| missing::finding(context, node, reference))
        });
        findings.extend(found.filter(|finding| seen.insert(finding.names.clone())));
        if node.key.is("", "Service") {
            let ports = node.body.at("spec.ports").items().iter();
            findings.extend(ports.filter_map(|port| ports::lost_target_port(graph, node, port)));
            findings.extend(ports::shifted_target_port(context, node));
        }
        if node.change.old.is_some() {
            findings.extend(ports::lost_probe_ports(node));
            findings.extend(selectors::lost(graph, node));
        }
    }
    findings.extend(context.with_effect().flat_map(|change| binding::findings(graph, change)));
    findings.extend(context.with_effect().flat_map(|change| definition::findings(graph, change)));
    findings
}

fn dangling<'a>(graph: &Graph<'a>, referrer: &Node<'a>, reference: &Reference<'a>) -> Option<RawFinding> {
    let Reference { target, part, relation, need } = *reference;
    if need == Need::Optional && relation != Relation::Binds {
        return None;
    }
    let (was, is) = (graph.before.find(target), graph.after.find(target));
    let (what, part_name) = (label(&target.to_name()), describe(part));
    // `missing` is hashed into the finding's id, so its wording must not change.
    let (cause, path, missing, is_certain) = match (was, is) {
        (_, Some(is)) if is.has(part) != Some(false) => return None,
        (_, Some(_)) if graph.after.patches(target).any(|patch| patch.has(part) != Some(false)) => return None,
        (Some(was), Some(is)) if was.has(part) == Some(true) => {
            (is.change, edit_of(is.change, part), format!("{part_name}, which this plan removes from {what}"), true)
        }
        (_, Some(_)) if is_new(graph, referrer, reference) => {
            (referrer.change, Path::default(), format!("{part_name} of {what}, which has no such thing"), false)
        }
        (Some(was), None) if !graph.before.outlives_its_source(target) => {
            let successor = graph.after.node(was.change).filter(|_| was.key == target);
            // A binding of an account that is gone harms nobody, unless the account lives on under another name.
            if relation == Relation::Binds && successor.is_none()
                || target.is("", "ServiceAccount") && target.name == "default"
            {
                return None;
            }
            let fate = match successor {
                Some(successor) if !successor.key.name.is_empty() => {
                    format!("renames to {}", code(successor.key.to_name().qualified()))
                }
                _ => "deletes".to_owned(),
            };
            (
                was.change,
                Path::default(),
                format!("{what}, which this plan {fate}"),
                !graph.after.may_have_unlisted(target),
            )
        }
        _ => return None,
    };
    let mut message =
        format!("{} {} {missing}. {}", referrer.label(), relation.verb(), consequence(referrer, reference));
    if !is_certain {
        message += " This does not happen if something that the plan does not show provides what is missing.";
    }
    let is_idle = as_count(referrer.body.at("spec.replicas")) == Some(0);
    let severity = if is_certain && need == Need::Breaks && !is_idle { Severity::Danger } else { Severity::Warning };
    let remedy = format!(
        "Postpone this change until {} no longer has the reference, or point the reference at a replacement.",
        referrer.label()
    );
    let remedy = if cause.index == referrer.change.index {
        "Correct the reference, or add the missing key or port."
    } else {
        &remedy
    };
    Some(
        RawFinding::new(cause, message, remedy)
            .at(path)
            .severity(severity)
            .naming([referrer.label(), missing])
            .if_same_cluster(cause),
    )
}

fn describe(part: Part<'_>) -> String {
    match part {
        Part::Whole => String::new(),
        Part::Entry(key) => format!("the key {}", code(key)),
        Part::Port(port) => format!("port {}", code(port)),
    }
}

fn is_new<'a>(graph: &Graph<'a>, referrer: &Node<'a>, reference: &Reference<'a>) -> bool {
    let is_same =
        |old: &Reference| (old.target, old.part, old.need) == (reference.target, reference.part, reference.need);
    referrer.change.is_reported()
        && graph.before.node(referrer.change).is_none_or(|old| !old.references.iter().any(is_same))
}

fn edit_of(change: &PredictedChange, part: Part<'_>) -> Path {
    let removes_it = |path: &&Path| match part {
        Part::Entry(key) => path.fields().next_back() == key.as_str(),
        _ => path.is_within("spec.ports"),
    };
    change.edits().iter().map(|edit| &edit.path).find(removes_it).cloned().unwrap_or_default()
}

fn consequence(referrer: &Node<'_>, reference: &Reference<'_>) -> &'static str {
    let makes_pods = matches!(referrer.change.effect, Effect::Create | Effect::Replace | Effect::Rollout);
    match reference.relation {
        Relation::RoutesTo => "Requests on that route fail.",
        Relation::Calls if reference.need == Need::Breaks => {
            "The API server fails every request that depends on that call."
        }
        Relation::Calls => "The API server skips the call, so its checks no longer run.",
        Relation::Secures => "Its hosts are served with the wrong certificate, or not at all.",
        Relation::Grants => "Its subjects lose those permissions.",
        Relation::Binds => "The renamed ServiceAccount does not get the permissions.",
        Relation::Scales => "The autoscaler no longer scales anything.",
        Relation::PullsWith => "Image pulls from a private registry fail.",
        _ if referrer.pods.is_none() || reference.need != Need::Breaks => {
            "Whatever relies on that reference stops working."
        }
        Relation::RunsAs => "No new pod can be created, and running pods lose their access to the API.",
        _ if makes_pods || referrer.key.kind == "CronJob" => "Its new pods cannot start.",
        _ => "Its pods keep running, but none can start again after it stops.",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, object, service};

    const RULE: &str = super::RULE.id;

    fn secret(keys: &str) -> String {
        object("v1/Secret", "db", &format!("data: {{{keys}}}"))
    }

    fn reading(key: &str, more: &str) -> String {
        deployment(
            "web",
            &format!("env: [{{name: A, valueFrom: {{secretKeyRef: {{name: db, key: {key}, {more}}}}}}}]"),
            "",
        )
    }

    #[test]
    fn a_removed_key_or_object_is_reported() {
        let web = TestPlan::new().keep(&reading("url", ""));
        let finding = web.clone().update(&secret("url: eA==, b: eA=="), &secret("b: eA==")).fires(
            RULE,
            Danger,
            "the key `url`, which this plan removes from Secret `shop/db`",
        );
        assert_eq!(finding.path.to_string(), "data.url");
        web.clone().delete(&secret("url: eA==")).fires(RULE, Danger, "which this plan deletes");
        web.replace(&secret("url: eA=="), &secret("url: eA==").replace("name: db", "name: db2")).fires(
            RULE,
            Danger,
            "renames to `shop/db2`",
        );
    }

    #[test]
    fn optional_unmanaged_and_updated_references_raise_nothing() {
        TestPlan::new().keep(&reading("url", "optional: true")).delete(&secret("url: eA==")).quiet(RULE);
        TestPlan::new().create(&reading("url", "")).quiet(RULE);
        TestPlan::new()
            .update(&reading("url", ""), &reading("uri", ""))
            .update(&secret("url: eA=="), &secret("uri: eA=="))
            .quiet(RULE);
        TestPlan::new().delete(&reading("url", "")).delete(&secret("url: eA==")).quiet(RULE);
    }

    #[test]
    fn an_operator_or_an_unseen_chart_may_take_over() {
        let gone = TestPlan::new().keep(&reading("url", "")).delete(&secret("url: eA=="));
        gone.clone().create(&object("external-secrets.io/v1/ExternalSecret", "db", "spec: {}")).quiet(RULE);
        gone.helm(json!({}), json!({"version": "1.1.0"})).fires(RULE, Warning, "does not happen if something");
    }

    #[test]
    fn a_typo_in_a_new_reference_is_a_warning() {
        TestPlan::new()
            .keep(&secret("url: eA=="))
            .update(&reading("url", ""), &reading("ulr", ""))
            .fires(RULE, Warning, "`ulr`");
    }

    #[test]
    fn accounts_claims_and_roles_count() {
        let pod = "serviceAccountName: robot, volumes: [{name: v, persistentVolumeClaim: {claimName: disk}}]";
        let web = TestPlan::new().keep(&deployment("web", "", pod));
        web.clone().delete(&object("v1/ServiceAccount", "robot", "")).fires(RULE, Danger, "runs as");
        web.delete(&object("v1/PersistentVolumeClaim", "disk", "")).fires(RULE, Danger, "mounts");
        let binding = object("rbac.authorization.k8s.io/v1/RoleBinding", "read", "roleRef: {kind: Role, name: reader}");
        TestPlan::new().keep(&binding).delete(&object("rbac.authorization.k8s.io/v1/Role", "reader", "")).fires(
            RULE,
            Danger,
            "lose those",
        );
    }

    #[test]
    fn ports_count_by_name_and_by_number() {
        let listening = |port: &str| deployment("web", &format!("ports: [{{{port}}}]"), "");
        let (http, renamed) =
            (listening("name: http, containerPort: 8080"), listening("name: web, containerPort: 8080"));
        let served = |target: &str| TestPlan::new().keep(&service("web", &format!("targetPort: {target}")));
        served("http").update(&http, &renamed).fires(RULE, Danger, "port `http`");
        served("8080").update(&http, &renamed).quiet(RULE);
        served("8080").update(&http, &listening("containerPort: 9090")).fires(RULE, Warning, "port `8080`");

        let ingress = object(
            "networking.k8s.io/v1/Ingress",
            "web",
            "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}",
        );
        let moved = service("web", "").replace("port: 80", "port: 81");
        TestPlan::new().keep(&ingress).update(&service("web", ""), &moved).fires(RULE, Danger, "routes to port `80`");

        let probed = |object: &str| object.replace("ports:", "readinessProbe: {httpGet: {port: http}}, ports:");
        TestPlan::new().update(&probed(&http), &probed(&renamed)).fires(RULE, Danger, "`readinessProbe`");
    }
}
