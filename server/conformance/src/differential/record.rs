//! Applies a batch of cases with real Terraform, and records what happened to each object.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::Method;

use super::cases::Case;
use super::history::{History, import_id};
use super::log::{completed, errors};
use super::outside;
use super::routes::{self, CHART};
use crate::api::Api;
use crate::openapi::{Model, list, text};
use crate::parallel;
use crate::pointer::merge;
use crate::tables::typed::Mapping;
use crate::terraform::Terraform;

const APPLY: [&str; 5] = ["apply", "-json", "-input=false", "-parallelism=24", "plan"];

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// By resource address.
    pub observed: BTreeMap<String, Observed>,
    pub plan: Value,
    /// The version that kubeplan is given, as if from a team's configuration.
    pub kubernetes_version: Option<String>,
    /// The review with rendered charts, reads and dry runs, made between the plan and the apply.
    #[serde(default)]
    pub with_cluster: Option<kubeplan_engine::Report>,
}

#[derive(Serialize, Deserialize)]
pub struct Observed {
    pub case: Case,
    pub effect: String,
    pub error: Option<String>,
    /// The object as the server held it afterwards.
    pub stored: Option<Value>,
}

pub struct Batch<'a> {
    pub api: &'a Api,
    pub model: &'a Model,
    pub mapping: &'a Mapping,
    pub provider: &'a str,
    /// The CRD of the custom kind. Every plan holds it, unchanged.
    pub definition: &'a Value,
    pub namespace: String,
    /// The command that reviews each plan with the cluster.
    pub kubeplan: Option<&'a std::path::Path>,
}

impl Batch<'_> {
    /// Leaves out the cases whose first apply or whose plan fails, and those that plan no change.
    pub fn record(&self, cases: Vec<Case>) -> Result<Recording> {
        let namespaces = ["", "-limits", "-pods", outside::FULL].map(|suffix| format!("{}{suffix}", self.namespace));
        let mut named = BTreeMap::new();
        for (index, mut case) in cases.into_iter().enumerate() {
            case.place(index, &self.namespace);
            named.insert(format!("case_{index}"), case);
        }
        let mut urls: Vec<String> = named.values().map(|case| self.url(case)).collect::<Result<_>>()?;
        namespaces.iter().try_for_each(|namespace| self.api.make_namespace(namespace))?;
        // An edit can ask for thousands of replicas.
        let no_pods = json!({"metadata": {"name": "no-pods"}, "spec": {"hard": {"pods": "0"}}});
        self.api
            .send(Method::POST, &format!("/api/v1/namespaces/{}/resourcequotas", self.namespace), &no_pods)?
            .required()?;
        urls.extend(outside::seed(self.api, &self.namespace)?);
        let recording = self.apply_both(named);
        urls.extend(namespaces.map(|name| format!("/api/v1/namespaces/{name}")));
        parallel::map(&urls, |url| self.api.delete(url))?;
        recording
    }

    fn apply_both(&self, mut cases: BTreeMap<String, Case>) -> Result<Recording> {
        let terraform = Terraform::init(self.provider, Some(&self.namespace))?;
        CHART.iter().try_for_each(|(name, content)| terraform.write(name, content))?;
        let helm = json!({"experiments": {"manifest": true}});
        terraform.write("providers.tf.json", &json!({"provider": {"helm": helm}}).to_string())?;
        let definition = json!({"kubectl_manifest": {"definition": {"yaml_body": self.definition.to_string()}}});
        terraform.write("definition.tf.json", &json!({"resource": definition}).to_string())?;

        self.set_up(&terraform, &mut cases)?;
        self.attempt(&terraform, &mut cases)?;
        for (case, object) in cases.values().filter_map(|case| Some((case, case.outside.as_ref()?))) {
            self.api.send(Method::PATCH, &format!("{}?fieldManager=someone&force=true", self.url(case)?), object)?;
        }
        let before = self.all_stored(&cases)?;

        self.plan(&terraform, &mut cases, |case| Some(&case.after), &[])?;
        let mut plan: Value = serde_json::from_slice(&terraform.succeed(&["show", "-json", "plan"])?)?;
        let with_cluster = self.kubeplan.map(|kubeplan| outside::review(kubeplan, &terraform, &plan)).transpose()?;
        merge(&mut plan, &json!({"prior_state": null, "resource_drift": null}));
        plan["planned_values"] = json!({});
        let log = apply(&terraform)?;
        let (mut errors, completed) = (errors(&log), completed(&log));

        let mut after = self.all_stored(&cases)?;
        let mut observed = BTreeMap::new();
        for change in list(&plan["resource_changes"]).filter(|change| change["change"]["actions"][0] != "no-op") {
            let name = text(&change["name"]);
            let was_tried = errors.contains_key(&name) || completed.contains(&name);
            let Some(case) = cases.remove(&name).filter(|_| was_tried) else { continue };
            let (stored, error) = (after.remove(&name).flatten(), errors.remove(&name));
            let effect = if error.is_some() { "fails" } else { effect(before[&name].as_ref(), stored.as_ref()) };
            observed.insert(text(&change["address"]), Observed { case, effect: effect.into(), error, stored });
        }
        Ok(Recording { observed, plan, kubernetes_version: None, with_cluster })
    }

    /// Brings each case's first object into the cluster.
    fn set_up(&self, terraform: &Terraform, cases: &mut BTreeMap<String, Case>) -> Result<()> {
        self.plan(terraform, cases, |case| case.before.as_ref().filter(|_| case.history != History::Imported), &[])?;
        let failed = errors(&apply(terraform)?);
        // When a provider crashes, its other resources fail too, and the log names none of them.
        let managed = terraform.managed()?;
        let mut lost = Vec::new();
        for (position, (name, case)) in cases.iter_mut().enumerate() {
            let is_there = match (&case.before, case.history) {
                (Some(before), History::Imported) => self.create_outside(before, position % 2 == 0)?,
                // A create that fails after it has reached the cluster leaves its resource tainted.
                (Some(_), _) if failed.contains_key(name) && managed.contains(name) && !case.route.is_helm() => {
                    (case.history, case.attempt) = (History::Tainted, None);
                    case.edit = case.edit.replacen(" failed;", " was not tried;", 1);
                    true
                }
                (before, _) => !failed.contains_key(name) && (before.is_none() || managed.contains(name)),
            };
            lost.extend((!is_there).then(|| name.clone()));
        }
        cases.retain(|name, _| !lost.contains(name));
        terraform.forget(&lost)
    }

    /// Creates the object as `kubectl apply` or `kubectl create` would. Returns false if the API server refuses it.
    fn create_outside(&self, object: &Value, is_applied: bool) -> Result<bool> {
        let mut sent = object.clone();
        if is_applied {
            sent["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
                json!(object.to_string());
        }
        let collection = self.model.kind_of(object)?.collection(&text(&object["metadata"]["namespace"]));
        let manager = if is_applied { "kubectl-client-side-apply" } else { "kubectl-create" };
        Ok(self.api.send(Method::POST, &format!("{collection}?fieldManager={manager}"), &sent)?.accepted().is_some())
    }

    /// Applies the edits that are meant to fail, and then taints the resources of the `Tainted` cases.
    fn attempt(&self, terraform: &Terraform, cases: &mut BTreeMap<String, Case>) -> Result<()> {
        let is_attempted = |(name, case): (&String, &Case)| {
            let (resource_type, _) =
                routes::resource(case.route, self.mapping, case.attempt.as_ref()?, &self.namespace)?;
            Some(format!("-target={resource_type}.{name}"))
        };
        let targets: Vec<String> = cases.iter().filter_map(is_attempted).collect();
        if !targets.is_empty() {
            self.plan(terraform, cases, |case| case.attempt.as_ref(), &targets)?;
            let failed = errors(&apply(terraform)?);
            for (_, case) in
                cases.iter_mut().filter(|(name, case)| case.attempt.is_some() && !failed.contains_key(*name))
            {
                (case.history, case.edit) = (History::Applied, case.edit.replacen(" failed;", " passed;", 1));
            }
        }
        let tainted = cases.iter().filter(|(_, case)| case.history == History::Tainted);
        terraform.taint(&tainted.map(|(name, _)| name.clone()).collect::<Vec<_>>())
    }

    /// Plans one side of the cases, dropping those that Terraform or a provider refuses to plan.
    fn plan(
        &self,
        terraform: &Terraform,
        cases: &mut BTreeMap<String, Case>,
        side: fn(&Case) -> Option<&Value>,
        targets: &[String],
    ) -> Result<()> {
        for (name, case) in &*cases {
            let resource = side(case).and_then(|it| routes::resource(case.route, self.mapping, it, &self.namespace));
            // A first install's plan has no rendered objects, so a new object comes as an upgrade.
            let empty_release = || {
                let is_first = case.route.is_helm() && targets.is_empty();
                is_first.then(|| routes::release(case.route, &case.after, &Value::Null, &self.namespace))
            };
            if let Some((resource_type, body)) = resource.or_else(empty_release) {
                let mut file = json!({"resource": {&resource_type: {name: body}}});
                if case.history == History::Imported {
                    file["import"] =
                        json!([{"to": format!("{resource_type}.{name}"), "id": import_id(case.route, &case.after)}]);
                }
                terraform.write(&format!("{name}.tf.json"), &file.to_string())?;
            }
        }
        let arguments = ["plan", "-json", "-input=false", "-parallelism=24", "-out=plan"];
        let arguments: Vec<&str> = arguments.into_iter().chain(targets.iter().map(String::as_str)).collect();
        loop {
            let output = terraform.run(&arguments)?;
            if output.status.success() {
                return Ok(());
            }
            let count = cases.len();
            for (name, error) in errors(&output.stdout) {
                eprintln!("{name} cannot be planned: {:.200}", error.replace('\n', " "));
            }
            drop_failed(terraform, cases, &output.stdout)?;
            if cases.len() == count {
                bail!("terraform plan failed, and its errors name no case: {:?}", errors(&output.stdout));
            }
        }
    }

    fn url(&self, case: &Case) -> Result<String> {
        let metadata = &case.after["metadata"];
        let collection = self.model.kind_of(&case.after)?.collection(&text(&metadata["namespace"]));
        Ok(format!("{collection}/{}", text(&metadata["name"])))
    }

    fn all_stored(&self, cases: &BTreeMap<String, Case>) -> Result<BTreeMap<String, Option<Value>>> {
        let stored = parallel::map(&Vec::from_iter(cases.values()), |case| self.stored(case))?;
        Ok(cases.keys().cloned().zip(stored).collect())
    }

    /// The live object, without the bookkeeping fields of the API server and the tools.
    fn stored(&self, case: &Case) -> Result<Option<Value>> {
        let Ok(mut object) = self.api.get(&self.url(case)?) else { return Ok(None) };
        let mut annotations = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        let is_bookkeeping =
            |key: &str| key.contains("kubernetes.io/") && !key.starts_with("app.") || key.starts_with("deprecated.");
        annotations.retain(|key, _| !is_bookkeeping(key));
        let metadata = json!({"managedFields": null, "resourceVersion": null, "generation": null, "finalizers": null});
        merge(&mut object, &json!({"status": null, "metadata": metadata}));
        object["metadata"]["annotations"] = annotations.into();
        Ok(Some(object))
    }
}

/// Applies the saved plan, and returns the log. Errors of single resources are expected; a crash is not.
pub fn apply(terraform: &Terraform) -> Result<Vec<u8>> {
    let output = terraform.run(&APPLY)?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "Terraform crashed: {:.3000}",
        String::from_utf8_lossy(&output.stderr)
    );
    let log = String::from_utf8_lossy(&output.stderr);
    if let Some((_, trace)) = log.split_once("panic: ") {
        let places = trace.lines().filter(|line| line.contains("terraform-provider") && !line.starts_with('\t'));
        eprintln!("a provider crashed in {}", places.take(2).collect::<Vec<_>>().join(" from "));
    }
    Ok(output.stdout)
}

fn drop_failed(terraform: &Terraform, cases: &mut BTreeMap<String, Case>, log: &[u8]) -> Result<()> {
    let failed: Vec<String> = errors(log).into_keys().collect();
    cases.retain(|name, _| !failed.contains(name));
    terraform.forget(&failed)
}

pub fn effect(before: Option<&Value>, after: Option<&Value>) -> &'static str {
    match (before, after) {
        (None, _) => "create",
        (_, None) => "delete",
        (Some(before), Some(after)) if before["metadata"]["uid"] != after["metadata"]["uid"] => "replace",
        (Some(before), Some(after)) if before == after => "none",
        (Some(before), Some(after)) if before["spec"]["template"] != after["spec"]["template"] && rolls(after) => {
            "rollout"
        }
        _ => "update",
    }
}

/// Whether the workload's controller would start a rollout. The lab has no nodes, so a rollout cannot be observed.
fn rolls(workload: &Value) -> bool {
    let (spec, strategy) = (&workload["spec"], &workload["spec"]["updateStrategy"]);
    let partition = strategy["rollingUpdate"]["partition"].as_i64().filter(|partition| *partition > 0);
    ["Deployment", "StatefulSet", "DaemonSet"].contains(&text(&workload["kind"]).as_str())
        && spec["paused"] != true
        && strategy["type"] != "OnDelete"
        && partition.is_none_or(|partition| Some(partition) < spec["replicas"].as_i64())
}
