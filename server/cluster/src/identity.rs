//! Checks that a cluster is the one that the plan was made against, by the objects of the Terraform state.

use futures_util::future::try_join_all;
use kubeplan_engine::evidence::cluster::{Action, Answer, Cluster, ClusterRequest, Detail, Question, StateObject};
use kubeplan_engine::report::code;
use tokio::time::Instant;

use crate::answers::answer;
use crate::client::Client;
use crate::missing::{Result, missing};
use crate::releases::{self, Stored};

/// A release is only a fallback, because its Secret holds its values.
const MAX_RELEASES: usize = 2;

#[derive(PartialEq)]
enum Sign {
    /// The same uid, or the same time of install.
    Same,
    /// The cluster has something of that name, and the state has nothing to compare.
    Named,
    Different,
    /// The cluster lacks an object that has no uid in the state.
    Absent,
    Unknown,
}

/// Whether the state proves that this is its cluster. Fails if the state shows that it is another.
pub async fn confirm(
    client: &Client,
    cluster: &Cluster,
    request: &ClusterRequest,
    uses_releases: bool,
    deadline: Instant,
) -> Result<bool> {
    let of_object = async |object: &StateObject| {
        let name = object.namespace.iter().chain([&object.name]).map(String::as_str).collect::<Vec<_>>().join("/");
        Ok((sign_of(client, cluster, object, deadline).await?, code(format!("{} {name}", object.kind))))
    };
    let mut signs: Vec<(Sign, String)> = try_join_all(request.state_objects.iter().map(of_object)).await?;
    let has = |signs: &[(Sign, String)], wanted: Sign| signs.iter().any(|(sign, _)| *sign == wanted);
    for release in request.releases.iter().filter(|_| uses_releases).take(MAX_RELEASES) {
        if has(&signs, Sign::Same) {
            break;
        }
        let sign = match releases::revision(client, release, release.revision, deadline).await? {
            Stored::Found(stored) => match release.first_deployed.zip(releases::first_deployed(&stored)) {
                Some((in_state, live)) if in_state == live => Sign::Same,
                Some(_) => Sign::Different,
                None => Sign::Named,
            },
            Stored::Absent => Sign::Absent,
            Stored::Unreadable => Sign::Unknown,
        };
        signs.push((sign, format!("the Helm release {}", code(format!("{}/{}", release.namespace, release.name)))));
    }
    if has(&signs, Sign::Same) {
        return Ok(true);
    }
    let contradicts = |sign: &Sign| *sign == Sign::Different || *sign == Sign::Absent && !has(&signs, Sign::Named);
    match signs.iter().find(|(sign, _)| contradicts(sign)) {
        Some((_, what)) => Err(missing(
            format!(
                "the job connects to another cluster than the plan did: {what} of the Terraform state is not there, or is another object"
            ),
            format!(
                "Name the right context with `--context {}=CONTEXT`, or plan again.",
                request.alias.as_deref().unwrap_or("default")
            ),
        )),
        None => Ok(false),
    }
}

async fn sign_of(client: &Client, cluster: &Cluster, object: &StateObject, deadline: Instant) -> Result<Sign> {
    let Some(api) = cluster.apis.iter().find(|api| api.kind == object.kind && api.api_version == object.api_version)
    else {
        let is_unlisted =
            cluster.unlisted_groups.iter().any(|group| object.api_version.starts_with(&format!("{group}/")));
        return Ok(if is_unlisted { Sign::Unknown } else { Sign::Absent });
    };
    let question = Question {
        api: api.clone(),
        namespace: api.is_namespaced.then(|| object.namespace.clone().unwrap_or_else(|| "default".into())),
        action: Action::Get { name: object.name.clone(), detail: Detail::Metadata },
    };
    Ok(match (answer(client, &question, deadline).await?, &object.uid) {
        (Answer::Objects { items, .. }, Some(uid)) if items.iter().any(|it| it["metadata"]["uid"] == **uid) => {
            Sign::Same
        }
        (Answer::Objects { .. } | Answer::Error { code: 404, .. }, Some(_)) => Sign::Different,
        (Answer::Objects { .. }, None) => Sign::Named,
        (Answer::Error { code: 404, .. }, None) => Sign::Absent,
        _ => Sign::Unknown,
    })
}
