//! The policies of a run. The API server names only the first policy that denies a request, but warns of several. So the
//! lab's bindings warn, and each selects one small group of requests by a label.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use ureq::http::Method;

use crate::api::Api;
use crate::openapi::{Model, text};

pub const GROUP_LABEL: &str = "policy-group";
/// Marks what a run has installed.
const RUN_LABEL: &str = "policy-run";
/// A review lists at most five refusals of one object.
const GROUP_SIZE: usize = 5;
const API: &str = "admissionregistration.k8s.io/v1";
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/policies");

pub struct Installed {
    /// Those for deletes come first, since a delete has only one label.
    policies: Vec<Value>,
    /// Parameters, and their CRDs.
    others: Vec<Value>,
    namespace: String,
}

pub fn policy(name: &str, spec: Value) -> Value {
    json!({"apiVersion": API, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": spec})
}

pub fn rule(covered: &str, operations: &Value) -> Value {
    let (group, resource) = covered.split_once('/').unwrap_or_default();
    json!({"apiGroups": [group], "apiVersions": ["*"], "operations": operations, "resources": [resource]})
}

pub fn binding(policy: &Value, group: usize, action: &str) -> Value {
    let selector = json!({"objectSelector": {"matchLabels": {GROUP_LABEL: group.to_string()}}});
    let spec =
        json!({"policyName": policy["metadata"]["name"], "validationActions": [action], "matchResources": selector});
    json!({"apiVersion": API, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": policy["metadata"]["name"]}, "spec": spec})
}

impl Installed {
    pub fn read(library: &[PathBuf], namespace: &str) -> Result<Self> {
        let mut objects = Vec::new();
        for (at, mut spec) in serde_saphyr::from_str::<Vec<Value>>(include_str!("../../specimens/admission.yaml"))?
            .into_iter()
            .enumerate()
        {
            let fields = spec.as_object_mut().context("a specimen is no map")?;
            let (covers, operations) = (
                fields.remove("covers").unwrap_or_default(),
                fields.remove("operations").unwrap_or(json!(["CREATE", "UPDATE"])),
            );
            let rules: Vec<Value> =
                covers.as_array().into_iter().flatten().map(|it| rule(&text(it), &operations)).collect();
            spec["matchConstraints"] = json!({"resourceRules": rules});
            objects.push(policy(&format!("specimen-{at}"), spec));
        }
        let mut files: Vec<PathBuf> =
            std::fs::read_dir(EXAMPLES)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
        files.sort();
        for file in
            files.iter().chain(library).filter(|it| kubeplan_engine::Config::is_policy_file(&it.to_string_lossy()))
        {
            let text = std::fs::read_to_string(file).with_context(|| format!("reading {}", file.display()))?;
            objects.extend(kubeplan_engine::evidence::manifest_objects(&text));
        }
        objects.retain(|object| object["kind"] != "ValidatingAdmissionPolicyBinding");
        let (mut policies, mut others): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|it| it["kind"] == "ValidatingAdmissionPolicy");
        policies.sort_by_key(|policy| !policy["spec"]["matchConstraints"].to_string().contains("DELETE"));
        others.sort_by_key(|object| object["kind"] != "CustomResourceDefinition");
        others
            .iter_mut()
            .filter(|it| it["kind"] == "ConfigMap")
            .for_each(|it| it["metadata"]["namespace"] = json!(namespace));
        Ok(Installed { policies, others, namespace: namespace.into() })
    }

    pub fn policy_count(&self) -> usize {
        self.policies.len()
    }

    pub fn group_count(&self) -> usize {
        self.policies.len().div_ceil(GROUP_SIZE)
    }

    pub fn objects(&self, action: &str) -> Vec<Value> {
        let bound = |(at, policy): (usize, &Value)| {
            let mut binding = binding(policy, at / GROUP_SIZE, action);
            if let Some(parameter) = self.others.iter().find(|it| it["kind"] == policy["spec"]["paramKind"]["kind"]) {
                binding["spec"]["paramRef"] =
                    json!({"name": parameter["metadata"]["name"], "parameterNotFoundAction": "Deny"});
                if !parameter["metadata"]["namespace"].is_null() {
                    binding["spec"]["paramRef"]["namespace"] = json!(self.namespace);
                }
            }
            binding
        };
        self.others.iter().chain(&self.policies).cloned().chain(self.policies.iter().enumerate().map(bound)).collect()
    }

    pub fn install(&self, api: &Api, model: &mut Model, namespace: &str) -> Result<()> {
        for mut object in self.objects("Warn") {
            put_expressions_on_one_line(&mut object);
            create(api, model, &object, namespace)?.required()?;
            if object["kind"] == "CustomResourceDefinition" {
                model.add_definition(&object);
                std::thread::sleep(Duration::from_secs(2));
            }
        }
        // The API server looks for a parameter's new kind only twice a minute.
        let has_custom_parameter = self.others.iter().any(|it| it["kind"] == "CustomResourceDefinition");
        std::thread::sleep(Duration::from_secs(if has_custom_parameter { 35 } else { 3 }));
        Ok(())
    }
}

/// An error's warning quotes its expression, and the API server drops a warning that has a line break in it.
fn put_expressions_on_one_line(policy: &mut Value) {
    for validation in policy.pointer_mut("/spec/validations").and_then(Value::as_array_mut).into_iter().flatten() {
        let expression = text(&validation["expression"]);
        // A comment would swallow the lines after it.
        if !expression.split_whitespace().any(|word| word.starts_with("//")) {
            validation["expression"] = json!(expression.replace('\n', " "));
        }
    }
}

pub fn create(api: &Api, model: &Model, object: &Value, namespace: &str) -> Result<crate::api::Answer> {
    let mut object = object.clone();
    object["metadata"]["labels"][RUN_LABEL] = json!(namespace);
    api.send(Method::POST, &model.kind_of(&object)?.collection(namespace), &object)
}

pub fn remove_all(api: &Api, namespace: &str) -> Result<()> {
    let collections = [
        format!("{API}/validatingadmissionpolicybindings"),
        format!("{API}/validatingadmissionpolicies"),
        "apiextensions.k8s.io/v1/customresourcedefinitions".into(),
    ];
    collections
        .iter()
        .try_for_each(|collection| api.delete(&format!("/apis/{collection}?labelSelector={RUN_LABEL}%3D{namespace}")))
}

/// The names of the policies that warned.
pub fn warning_policies(warnings: &[String]) -> Result<Vec<String>> {
    if let Some(warning) = warnings.iter().find(|it| it.contains("failed to configure")) {
        bail!("a policy is not ready: {warning}");
    }
    Ok(warnings
        .iter()
        .filter_map(|it| Some(it.split_once("ValidatingAdmissionPolicy '")?.1.split_once('\'')?.0.to_owned()))
        .collect())
}
