//! Answers the engine's questions, several at a time, and keeps no more of an object than the question needs.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use kubeplan_engine::evidence::cluster::{Action, Answer, Api, Cluster, Detail, Filter, Question, Write};
use kubeplan_engine::report::code;
use serde_json::Value as Json;
use tokio::time::Instant;

use crate::client::{Accept, Client, IN_FLIGHT, Place, Response};
use crate::missing::{Result, missing};

/// A longer list is cut short, so that no review reads the whole of a large cluster.
const MAX_ITEMS: &str = "500";

/// The annotations that say who manages a Secret. Others may hold a copy of its data.
const OWNER_ANNOTATIONS: [&str; 2] = ["meta.helm.sh/", "argocd.argoproj.io/tracking-id"];

/// After a failure the cluster is asked nothing more.
pub async fn answer_all(client: &Client, questions: BTreeSet<Question>, cluster: &mut Cluster, deadline: Instant) {
    let has_failed = std::cell::Cell::new(cluster.missing.is_some());
    let ask = async |question: Question| {
        let answer = if has_failed.get() { Ok(Answer::None) } else { answer(client, &question, deadline).await };
        has_failed.set(has_failed.get() || answer.is_err());
        (question, answer)
    };
    let mut answers = stream::iter(questions).map(ask).buffer_unordered(IN_FLIGHT);
    while let Some((question, answer)) = answers.next().await {
        let answer = answer.unwrap_or_else(|failure| {
            cluster.missing.get_or_insert(failure);
            Answer::None
        });
        cluster.answers.insert(question, answer);
    }
}

pub async fn answer(client: &Client, question: &Question, deadline: Instant) -> Result<Answer> {
    let (api, namespace) = (&question.api, question.namespace.as_deref());
    let (response, detail) = match &question.action {
        Action::Get { name, detail } => {
            let Some(place) = Place::new(api, namespace, Some(name)) else { return Ok(Answer::None) };
            let accept = if *detail == Detail::Metadata { Accept::Metadata } else { Accept::Whole };
            (client.get(place.path(), &[], accept, deadline).await?, *detail)
        }
        Action::List { detail, filter } => {
            let Some(place) = Place::new(api, namespace, None) else { return Ok(Answer::None) };
            (list(client, &place, *detail, filter, deadline).await?, *detail)
        }
        Action::DryRun(write) => match client.dry_run(api, namespace, write, deadline).await {
            Some(response) => (response?, Detail::Whole),
            None => return Ok(Answer::None),
        },
    };
    let Response { code: status, mut body } = response;
    let is_read = !matches!(question.action, Action::DryRun(_));
    if status >= 500 && is_read || status < 400 && !body.is_object() {
        let reason = format!("its API server answered a request for {} with the status {status}", code(&api.plural));
        return Err(missing(reason, "Run the job again once the cluster is healthy."));
    }
    if status >= 400 {
        return Ok(Answer::Error { code: status, status: body });
    }
    let has_more = body["metadata"]["continue"].as_str().is_some_and(|token| !token.is_empty());
    let mut items = match &question.action {
        Action::List { .. } => body["items"].as_array_mut().map(std::mem::take).unwrap_or_default(),
        Action::DryRun(Write::Delete { .. }) => Vec::new(),
        _ => vec![body],
    };
    items.retain(Json::is_object);
    items.iter_mut().for_each(|item| trim(item, api, detail, matches!(question.action, Action::Get { .. })));
    Ok(Answer::Objects { items, has_more })
}

async fn list(client: &Client, place: &Place, detail: Detail, filter: &Filter, deadline: Instant) -> Result<Response> {
    let accept = if detail == Detail::Metadata { Accept::MetadataList } else { Accept::Whole };
    let selector = match filter {
        Filter::None => None,
        Filter::Labels(labels) => Some(("labelSelector", labels.as_str())),
        Filter::Fields(fields) => Some(("fieldSelector", fields.as_str())),
    };
    let query: Vec<_> = [("limit", MAX_ITEMS)].into_iter().chain(selector).collect();
    match client.get(place.path(), &query, accept, deadline).await? {
        Response { code: 400, .. } if matches!(filter, Filter::Fields(_)) => {
            client.get(place.path(), &query[..1], accept, deadline).await
        }
        response => Ok(response),
    }
}

fn trim(object: &mut Json, api: &Api, detail: Detail, keeps_managers: bool) {
    // An item of a list has no kind, and metadata has a kind of its own.
    object["apiVersion"] = api.api_version.as_str().into();
    object["kind"] = api.kind.as_str().into();
    if let Some(metadata) = object["metadata"].as_object_mut().filter(|_| !keeps_managers) {
        metadata.remove("managedFields");
    }
    if detail == Detail::Whole || !api.group().is_empty() || !["ConfigMap", "Secret"].contains(&api.kind.as_str()) {
        return;
    }
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Json::as_object_mut) {
        annotations.retain(|key, _| OWNER_ANNOTATIONS.iter().any(|start| key.starts_with(start)));
    }
    for field in ["data", "binaryData"] {
        object
            .get_mut(field)
            .and_then(Json::as_object_mut)
            .into_iter()
            .flatten()
            .for_each(|(_, value)| *value = "".into());
    }
}
