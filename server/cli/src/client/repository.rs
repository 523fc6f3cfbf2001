//! The calls that a CI job makes about one repository, with their retries. Where the server and the command are too far
//! apart, the error says which of the two to upgrade.

use anyhow::anyhow;
use indicatif::ProgressBar;
use kubeplan_engine::Config;
use kubeplan_engine::render::printable;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::SendBody;
use ureq::http::{Method, header};
use url::Url;

use super::Client;
use crate::ci::Repository;
use crate::http::{self, RetryPolicy};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct RepositoryClient {
    client: Client,
    retry: RetryPolicy,
    repository: Repository,
}

/// The base branch's `kubeplan.yml`, as the server has it.
#[derive(Deserialize)]
pub struct Configuration {
    pub digest: String,
    content: Option<String>,
    mistaken_content: Option<String>,
    #[serde(default)]
    policy_files: std::collections::BTreeMap<String, String>,
    version: String,
}

impl Configuration {
    pub fn parse(&self) -> anyhow::Result<Config> {
        let mut config = Config::parse(self.content.as_deref().unwrap_or_default()).map_err(|mistake| {
            anyhow!(
                "the server ({}) accepts the repository's {}, but this command ({VERSION}) cannot read it: {}. Upgrade \
                 kubeplan in CI.",
                printable(&self.version),
                Config::PATH,
                printable(&mistake.to_string())
            )
        })?;
        self.mistaken_content.iter().for_each(|content| _ = config.add_hide_of(content.as_bytes()));
        self.policy_files.iter().for_each(|(path, text)| config.add_policy_file(path, text.as_bytes()));
        Ok(config)
    }

    /// The checkout's configuration if there is one, or else the server's. Either way it hides all that the server's does.
    pub fn with_checkout(&self, checkout: Option<Config>) -> anyhow::Result<Config> {
        let Some(mut config) = checkout else { return self.parse() };
        self.content
            .iter()
            .chain(&self.mistaken_content)
            .for_each(|content| _ = config.add_hide_of(content.as_bytes()));
        Ok(config)
    }
}

impl RepositoryClient {
    pub fn new(client: Client, retry: RetryPolicy, repository: Repository) -> Self {
        RepositoryClient { client, retry, repository }
    }

    fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let Repository { owner, name, origin } = &self.repository;
        let origin = origin.as_deref().map(|origin| ("origin", origin));
        self.client.url(&[&["repos", owner, name], path].concat(), &[query, origin.as_slice()].concat())
    }

    pub fn configuration(&self, query: &[(&str, &str)]) -> anyhow::Result<Configuration> {
        self.get("configuration", query)
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str, query: &[(&str, &str)]) -> anyhow::Result<T> {
        let url = self.url(&[route], query);
        self.retry.run(|| self.client.send(Method::GET, &url, &[], ())).map_err(|error| self.explain(route, error))
    }

    pub fn put<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        body: &serde_json::Value,
    ) -> anyhow::Result<T> {
        self.retry.run(|| self.client.send_json(Method::PUT, &self.url(path, query), body))
    }

    /// Sends compressed JSON, and shows on `progress` how much has gone.
    pub fn post<T: DeserializeOwned>(
        &self,
        route: &str,
        query: &[(&str, &str)],
        body: &impl Serialize,
        progress: &ProgressBar,
    ) -> anyhow::Result<T> {
        let body = zstd::encode_all(serde_json::to_vec(body)?.as_slice(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
        let (url, length) = (self.url(&[route], query), body.len().to_string());
        let headers = [(header::CONTENT_ENCODING, "zstd"), (header::CONTENT_LENGTH, &length)];
        progress.set_length(body.len() as u64);
        self.retry.run(|| {
            progress.set_position(0);
            self.client.send(
                Method::POST,
                &url,
                &headers,
                SendBody::from_reader(&mut progress.wrap_read(body.as_slice())),
            )
        })
    }

    /// An older server refuses a route that it lacks as if the caller had no access. Its OpenAPI document tells.
    fn explain(&self, route: &str, error: anyhow::Error) -> anyhow::Error {
        if !http::has_status(&error, &[403, 404, 405]) {
            return error;
        }
        let document =
            self.client.send::<serde_json::Value>(Method::GET, &self.client.url(&["openapi.json"], &[]), &[], ());
        match document.unwrap_or_default() {
            document
                if document["paths"]
                    .as_object()
                    .is_some_and(|paths| !paths.contains_key(&format!("/repos/{{owner}}/{{repo}}/{route}"))) =>
            {
                anyhow!(
                    "the server ({}) is older than this command ({VERSION}), and can review only whole plans, which this \
                     command never sends. Upgrade the server.",
                    printable(document["info"]["version"].as_str().unwrap_or("unknown version"))
                )
            }
            _ => error,
        }
    }
}
