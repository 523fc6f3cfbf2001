//! Checks that each expression in the engine's `probes.txt` has the result that its line states.

use anyhow::{Result, ensure};
use serde_json::json;
use ureq::http::Method;

use super::installed::{self, GROUP_LABEL};
use crate::api::Api;
use crate::openapi::Model;

const PROBES: &str = include_str!("../../../engine/src/expression/probes.txt");

pub fn check(api: &Api, model: &Model, namespace: &str) -> Result<()> {
    let probes: Vec<(&str, &str)> =
        PROBES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' ')).collect();
    let mut refusals = Vec::new();
    for (at, (_, expression)) in probes.iter().enumerate() {
        let constraints = json!({"resourceRules": [installed::rule("/configmaps", &json!(["CREATE"]))]});
        let spec =
            json!({"matchConstraints": constraints, "validations": [{"expression": expression, "message": "false"}]});
        let policy = installed::policy(&format!("probe-{at}"), spec);
        refusals.push(installed::create(api, model, &policy, namespace)?.required().err());
        installed::create(api, model, &installed::binding(&policy, at, "Warn"), namespace)?.required()?;
    }
    std::thread::sleep(std::time::Duration::from_secs(3));
    let mut wrong = 0;
    for (at, ((expected, expression), refusal)) in probes.iter().zip(refusals).enumerate() {
        let object = json!({"metadata": {"name": "probe", "labels": {GROUP_LABEL: at.to_string()}}, "data": {"a": "1", "b": "x"}});
        let path = format!("/api/v1/namespaces/{namespace}/configmaps?dryRun=All");
        let said = api.send_for_warnings(Method::POST, &path, &object)?.1.concat();
        let (answer, said) = match refusal {
            Some(refusal) => ("invalid", refusal.to_string()),
            None if said.is_empty() => ("true", said),
            None => (if said.contains("resulted in error") { "error" } else { "false" }, said),
        };
        if answer != *expected {
            println!("{answer}, and not {expected}: {expression}\n  {said}");
            wrong += 1;
        }
    }
    ensure!(wrong == 0, "{wrong} of {} probes have another result", probes.len());
    println!("all {} probes have the stated result", probes.len());
    Ok(())
}
