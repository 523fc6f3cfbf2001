//! Sends each edited object as a dry run, without Terraform. This tests only validation, but is many times faster.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;
use ureq::http::Method;

use super::cases::{Case, rename};
use super::record::{Batch, Observed, Recording};
use super::routes::Route;
use crate::api::Answer;
use crate::openapi::text;
use crate::parallel;

/// Records the API server's answers, with a synthetic plan. The plan creates each object through `kubectl_manifest`,
/// which sends it unchanged.
pub fn record(batch: &Batch, mut cases: Vec<Case>, namespace: &str, keeps_names: bool) -> Result<Recording> {
    let resource = |name: &str, change| json!({"address": format!("kubectl_manifest.{name}"), "mode": "managed", "type": "kubectl_manifest", "change": change});
    let definition = json!({"yaml_body": batch.definition.to_string()});
    let mut changes =
        vec![resource("definition", json!({"actions": ["no-op"], "before": definition, "after": definition}))];
    // In a new namespace, no object can be a patch to one that exists.
    let new_namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
    changes
        .push(resource("namespace", json!({"actions": ["create"], "after": {"yaml_body": new_namespace.to_string()}})));
    let mut observed = BTreeMap::new();
    for (index, case) in
        cases.iter_mut().enumerate().filter(|(_, it)| !keeps_names || it.after["metadata"]["name"].is_null())
    {
        rename(&mut case.after, index, namespace);
    }
    let answers = parallel::map(&cases, |Case { after, .. }| {
        batch.api.send(
            Method::POST,
            &format!("{}?dryRun=All", batch.model.kind_of(after)?.collection(namespace)),
            after,
        )
    })?;
    for (index, (Case { edit, after, .. }, answer)) in cases.into_iter().zip(answers).enumerate() {
        let (effect, error) = match answer {
            Answer::Accepted(_) => ("create", None),
            Answer::Refused(status) => ("fails", Some(text(&status["message"]))),
        };
        // A dry run stores nothing, so its quota limits no other case. The plan reflects that with a separate
        // namespace.
        let mut planned = after.clone();
        if after["kind"] == "LimitRange" || after["kind"] == "ResourceQuota" {
            planned["metadata"]["namespace"] = json!(format!("{namespace}-{index}"));
        }
        let change = json!({"actions": ["create"], "after": {"yaml_body": planned.to_string()}});
        changes.push(resource(&format!("case_{index}"), change));
        let case = Case::new(Route::Kubectl, edit, None, after);
        observed.insert(
            format!("kubectl_manifest.case_{index}"),
            Observed { case, effect: effect.into(), error, stored: None },
        );
    }
    let plan = json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes});
    Ok(Recording { observed, plan, kubernetes_version: Some(batch.model.version.clone()), with_cluster: None })
}
