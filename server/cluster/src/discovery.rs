//! Reads the cluster's version, and which kinds it serves.

use futures_util::{StreamExt, TryStreamExt, stream};
use kubeplan_engine::evidence::cluster::{Api, Cluster};
use serde_json::Value as Json;
use tokio::time::Instant;

use crate::client::{Accept, Client, IN_FLIGHT};
use crate::missing::{Result, missing};

pub async fn discover(client: &Client, cluster: &mut Cluster, deadline: Instant) -> Result<()> {
    let get = async |path: &str| client.get(path, &[], Accept::Whole, deadline).await;
    let unusable = |path: &str, status: u16| {
        let reason =
            format!("its address answered `{path}` with the status {status}, and not as a working API server does");
        missing(reason, "Check that `kubectl api-resources` works in the job, with the same context.")
    };
    let version = get("/version").await?;
    // Managed clusters write such as `v1.34.3-eks-a1b2c3`.
    let minor = version.body["gitVersion"].as_str().and_then(|text| text.split('.').nth(1)?.parse().ok());
    cluster.version = Some(minor.ok_or_else(|| unusable("/version", version.code))?);

    let groups = get("/apis").await?;
    let mut versions = vec!["v1"];
    for group in groups.body["groups"].as_array().ok_or_else(|| unusable("/apis", groups.code))? {
        let preferred = group["preferredVersion"]["groupVersion"].as_str();
        let others =
            items(&group["versions"]).filter_map(|it| it["groupVersion"].as_str()).filter(|it| Some(*it) != preferred);
        versions.extend(preferred.into_iter().chain(others));
    }
    let kinds_of =
        async |version: &&str| get(&format!("{}/{version}", if *version == "v1" { "/api" } else { "/apis" })).await;
    let lists: Vec<_> = stream::iter(&versions).map(kinds_of).buffered(IN_FLIGHT).try_collect().await?;
    for (version, list) in versions.iter().zip(lists) {
        match version.split_once('/') {
            _ if list.code == 200 => {
                cluster.apis.extend(items(&list.body["resources"]).filter_map(|it| api(version, it)))
            }
            // An aggregated API whose server is down.
            Some((group, _)) => cluster.unlisted_groups.push(group.to_owned()),
            None => return Err(unusable("/api/v1", list.code)),
        }
    }
    Ok(())
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

/// `None` for a subresource, such as `deployments/scale`.
fn api(version: &str, resource: &Json) -> Option<Api> {
    Some(Api {
        api_version: version.to_owned(),
        kind: resource["kind"].as_str()?.to_owned(),
        plural: resource["name"].as_str().filter(|name| !name.contains('/'))?.to_owned(),
        is_namespaced: resource["namespaced"] == true,
    })
}
