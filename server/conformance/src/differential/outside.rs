//! Seeds the lab with what no plan shows, and reviews a plan with the `kubeplan` command and all its evidence.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use kubeplan_engine::Report;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::api::Api;
use crate::terraform::Terraform;

/// The policy judges the objects that have this label.
pub const POLICED: &str = "conformance-policy";

/// The end of the name of the namespace whose quota is used up.
pub const FULL: &str = "-full";

const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const BINDINGS: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings";

/// Returns the URLs of the cluster-scoped objects that it makes.
pub fn seed(api: &Api, namespace: &str) -> Result<Vec<String>> {
    let hard = json!({"count/deployments.apps": "0", "count/cronjobs.batch": "0", "services": "0", "secrets": "0",
        "requests.storage": "0", "pods": "0", "count/ingresses.networking.k8s.io": "100"});
    let quota = json!({"metadata": {"name": "full"}, "spec": {"hard": hard}});
    api.send(Method::POST, &format!("/api/v1/namespaces/{namespace}{FULL}/resourcequotas"), &quota)?.required()?;
    let writes =
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*"]});
    let labelled = json!({"matchExpressions": [{"key": POLICED, "operator": "Exists"}]});
    let policy = json!({
        "matchConstraints": {"resourceRules": [writes], "objectSelector": labelled},
        "validations": [{"expression": format!("object.metadata.?labels[?'{POLICED}'].orValue('') != 'refused'")}],
    });
    let binding = json!({"policyName": namespace, "validationActions": ["Deny"]});
    let create = |(collection, spec): (&str, Value)| {
        api.send(Method::POST, collection, &json!({"metadata": {"name": namespace}, "spec": spec}))?.required()?;
        Ok(format!("{collection}/{namespace}"))
    };
    [(POLICIES, policy), (BINDINGS, binding)].into_iter().map(create).collect()
}

/// The plan's Helm releases lose their `manifest`, so that they are as at the provider's default settings.
pub fn review(kubeplan: &Path, terraform: &Terraform, plan: &Value) -> Result<Report> {
    let mut plan = plan.clone();
    for list in ["resource_changes", "resource_drift"] {
        let resources = plan.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for release in resources.filter(|resource| resource["type"] == "helm_release") {
            for side in ["before", "after", "after_unknown"] {
                release["change"][side].as_object_mut().map(|attributes| attributes.remove("manifest"));
            }
        }
    }
    terraform.write("plan.json", &plan.to_string())?;
    let flags = ["--render", "--cluster", "--cluster-dry-run", "--cluster-timeout=600", "--format=json"];
    let review = Command::new(kubeplan).arg("review").arg(terraform.folder().join("plan.json")).args(flags).output();
    let review = review.with_context(|| format!("running {}", kubeplan.display()))?;
    ensure!(review.status.success(), "kubeplan review: {}", String::from_utf8_lossy(&review.stderr));
    Ok(Report::read(&review.stdout)?)
}
