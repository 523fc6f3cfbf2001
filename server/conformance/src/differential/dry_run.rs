//! Sends each edited object as a dry run, without Terraform: a cheap way to many more of the server's refusals.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;
use ureq::http::Method;

use super::cases::Case;
use super::record::{Batch, Observed, Recording};
use super::routes::Route;
use crate::api::Answer;
use crate::openapi::text;
use crate::parallel;

/// The plan is made up: it creates each object through `kubectl_manifest`, which sends it as it is.
pub fn record(batch: &Batch, mut cases: Vec<Case>, namespace: &str) -> Result<Recording> {
    let resource = |name: &str, change| json!({"address": format!("kubectl_manifest.{name}"), "mode": "managed", "type": "kubectl_manifest", "change": change});
    let definition = json!({"yaml_body": batch.definition.to_string()});
    let mut changes =
        vec![resource("definition", json!({"actions": ["no-op"], "before": definition, "after": definition}))];
    let mut observed = BTreeMap::new();
    for (index, case) in cases.iter_mut().enumerate() {
        case.after["metadata"]["name"] = json!(format!("{namespace}-{index}"));
    }
    let answers = parallel::map(&cases, |Case { after, .. }| {
        batch.api.send(
            Method::POST,
            &format!("{}?dryRun=All", batch.model.kind_of(after)?.collection(namespace)),
            after,
        )
    })?;
    for (index, (Case { edit, after, .. }, answer)) in cases.into_iter().zip(answers).enumerate() {
        let (effect, error, stored) = match answer {
            Answer::Accepted(stored) => ("create", None, Some(stored)),
            Answer::Refused(status) => ("fails", Some(text(&status["message"])), None),
        };
        let change = json!({"actions": ["create"], "after": {"yaml_body": after.to_string()}});
        changes.push(resource(&format!("case_{index}"), change));
        let case = Case { route: Route::Kubectl, edit, before: None, after };
        observed
            .insert(format!("kubectl_manifest.case_{index}"), Observed { case, effect: effect.into(), error, stored });
    }
    let plan = json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes});
    Ok(Recording { observed, plan, kubernetes_version: Some(batch.model.version.clone()) })
}
