//! Reads what Helm has installed, from the Secret that Helm keeps for each revision of a release.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, TryStreamExt, stream};
use kubeplan_engine::evidence::cluster::{
    Action, Answer, Api, Cluster, ClusterRequest, Detail, Filter, InstalledRelease, Question, StateRelease,
};
use kubeplan_engine::report::counted;
use serde_json::Value as Json;
use tokio::time::Instant;

use crate::answers::answer;
use crate::client::{Client, IN_FLIGHT};
use crate::missing::Result;
use crate::options::Options;

const MAX_RELEASE_BYTES: u64 = 64 << 20;

/// Parts of the names of the template functions whose results are not in the release's values.
const SOURCES_OF_SECRETS: [&str; 8] = ["lookup", "rand", "uuid", "genCA", "Cert", "Key", "htpasswd", "bcrypt"];

pub enum Stored {
    Found(Json),
    Absent,
    Unreadable,
}

/// Helm can also keep its releases in ConfigMaps or in a database.
pub fn are_in_secrets(request: &ClusterRequest, options: &Options) -> bool {
    let is_secret = |driver: &str| driver.starts_with("secret");
    let stated = request.providers.iter().find_map(|provider| provider.attributes.get("helm_driver"));
    match stated {
        Some(driver) => driver.as_ref().and_then(Json::as_str).is_some_and(is_secret),
        None => options.variable("HELM_DRIVER").is_none_or(is_secret),
    }
}

pub async fn read_changed(
    client: &Client,
    cluster: &mut Cluster,
    request: &ClusterRequest,
    deadline: Instant,
) -> Result<()> {
    let changed: Vec<&StateRelease> = request.releases.iter().filter(|release| release.is_changed).collect();
    let read = stream::iter(&changed).map(|release| installed(client, release, deadline));
    let found: Vec<Option<InstalledRelease>> = read.buffered(IN_FLIGHT).try_collect().await?;
    cluster.releases =
        changed.iter().zip(found).filter_map(|(release, found)| Some((release.address.clone(), found?))).collect();
    let unread = changed.len() - cluster.releases.len();
    cluster.not_looked_at.extend((unread > 0).then(|| {
        format!(
            "Helm's Secret could not be read for {}, so the old objects come from the chart.",
            counted(unread, "release")
        )
    }));
    Ok(())
}

async fn installed(client: &Client, release: &StateRelease, deadline: Instant) -> Result<Option<InstalledRelease>> {
    let Stored::Found(stored) = revision(client, release, release.revision, deadline).await? else { return Ok(None) };
    let manifest_of = |stored: &Json| stored["manifest"].as_str().unwrap_or_default().to_owned();
    let mut last_successful_manifest = None;
    if stored["info"]["status"] != "deployed" {
        let filter = Filter::Labels(format!("owner=helm,name={},status=deployed", release.name));
        if let Answer::Objects { items, .. } =
            secrets(client, release, Action::List { detail: Detail::Whole, filter }, deadline).await?
        {
            last_successful_manifest =
                items.iter().filter_map(decode).max_by_key(|it| it["version"].as_i64()).as_ref().map(manifest_of);
        }
    }
    let templates = stored["chart"]["templates"].as_array().into_iter().flatten();
    let mut texts = templates
        .filter_map(|template| String::from_utf8(BASE64_STANDARD.decode(template["data"].as_str()?).ok()?).ok());
    // Helm does not store the templates of subcharts.
    let has_subcharts = stored["chart"]["metadata"]["dependencies"].as_array().is_some_and(|list| !list.is_empty());
    Ok(Some(InstalledRelease {
        manifest: manifest_of(&stored),
        last_successful_manifest,
        may_hold_unmarked_secrets: has_subcharts
            || texts.any(|text| SOURCES_OF_SECRETS.iter().any(|name| text.contains(name))),
    }))
}

pub async fn revision(client: &Client, release: &StateRelease, revision: i64, deadline: Instant) -> Result<Stored> {
    let name = format!("sh.helm.release.v1.{}.v{revision}", release.name);
    Ok(match secrets(client, release, Action::Get { name, detail: Detail::Whole }, deadline).await? {
        Answer::Objects { items, .. } => items.first().and_then(decode).map_or(Stored::Unreadable, Stored::Found),
        Answer::Error { code: 404, .. } => Stored::Absent,
        _ => Stored::Unreadable,
    })
}

/// In seconds since 1970.
pub fn first_deployed(stored: &Json) -> Option<i64> {
    Some(chrono::DateTime::parse_from_rfc3339(stored["info"]["first_deployed"].as_str()?).ok()?.timestamp())
}

async fn secrets(client: &Client, release: &StateRelease, action: Action, deadline: Instant) -> Result<Answer> {
    let api = Api { api_version: "v1".into(), kind: "Secret".into(), plural: "secrets".into(), is_namespaced: true };
    answer(client, &Question { api, namespace: Some(release.namespace.clone()), action }, deadline).await
}

/// Helm gzips the release's JSON and encodes it in base64, and the Secret encodes that again.
fn decode(secret: &Json) -> Option<Json> {
    let gzipped = BASE64_STANDARD.decode(BASE64_STANDARD.decode(secret["data"]["release"].as_str()?).ok()?).ok()?;
    let mut json = Vec::new();
    flate2::read::GzDecoder::new(&gzipped[..]).take(MAX_RELEASE_BYTES).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}
