//! Fetches the files that a configuration lists under `policies`.

use std::collections::BTreeMap;

use kubeplan_engine::Config;

use crate::db::policy_files::PolicyFile;
use crate::github::{self, RepositoryApi};

/// Each takes a call to GitHub whenever the configuration is fetched.
const MAX_FOLDERS: usize = 20;
const MAX_BYTES: usize = 4 << 20;

/// By path. A path that passes a limit gives no files at all, which the review reports. A file in `known` that a folder
/// lists unchanged is not fetched again.
pub async fn fetch(
    api: &RepositoryApi,
    config: &Config,
    branch: &str,
    known: &[PolicyFile],
) -> github::Result<Vec<PolicyFile>> {
    let mut all = BTreeMap::new();
    'paths: for listed in config.policy_paths().take(MAX_FOLDERS) {
        let (mut files, mut bytes) = (Vec::new(), 0);
        for (path, blob_id) in list(api, listed, branch).await? {
            let content = match known.iter().find(|it| it.path == path && it.blob_id == blob_id && !blob_id.is_empty())
            {
                Some(unchanged) => Some(unchanged.content.clone()),
                None => match api.file(&path, branch).await {
                    Err(github::Error::Refused { status: 422, .. }) => None,
                    fetched => fetched?,
                },
            };
            bytes += content.as_ref().map_or(0, Vec::len);
            let Some(content) = content.filter(|_| bytes <= MAX_BYTES) else { continue 'paths };
            files.push((path.clone(), PolicyFile { path, blob_id, content }));
        }
        all.extend(files);
    }
    Ok(all.into_values().collect())
}

/// Each file's path, and its blob's id if that is known.
async fn list(api: &RepositoryApi, listed: &str, branch: &str) -> github::Result<Vec<(String, String)>> {
    if Config::is_policy_file(listed) {
        return Ok(vec![(listed.to_owned(), String::new())]);
    }
    let (mut folders, mut files) = (vec![listed.to_owned()], Vec::new());
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = folders.pop() else { break };
        for entry in api.folder(&folder, branch).await? {
            match entry.r#type.as_str() {
                "dir" => folders.push(entry.path),
                _ if Config::is_policy_file(&entry.path) => files.push((entry.path, entry.sha)),
                _ => {}
            }
        }
    }
    Ok(if folders.is_empty() && files.len() <= Config::MAX_POLICY_FILES { files } else { Vec::new() })
}
