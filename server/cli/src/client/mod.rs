//! Calls a kubeplan server's API, for the commands that are its clients.

pub mod credential;
mod repository;

use anyhow::{Context, anyhow};
use kubeplan_environment::given;
use serde::de::DeserializeOwned;
use ureq::http::{Method, Request, header};
use ureq::{Agent, AsSendBody};
use url::Url;

pub use credential::Credential;
pub use repository::{Configuration, RepositoryClient};

use crate::http::{self, Failure, PlainHttp, RetryPolicy};
use credential::TokenArguments;

/// How a CI job reaches its server.
#[derive(clap::Args)]
#[command(next_help_heading = "The server")]
pub struct ServerFlags {
    /// The kubeplan server's address.
    #[arg(long, value_name = "URL", env = "KUBEPLAN_SERVER", hide_env_values = true)]
    server: Option<String>,
    #[command(flatten)]
    token: TokenArguments,
    /// The audience of the job's OIDC token [default: the server's address]
    #[arg(long, value_name = "TEXT", env = "KUBEPLAN_OIDC_AUDIENCE")]
    audience: Option<String>,
    #[command(flatten)]
    pub plain_http: PlainHttp,
    #[command(flatten)]
    pub retry: RetryPolicy,
}

impl ServerFlags {
    pub fn is_given(&self) -> bool {
        given(&self.server).is_some()
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        let server =
            given(&self.server).context("the server's address is missing; pass --server or set KUBEPLAN_SERVER")?;
        let server = self.plain_http.checked(server, "the server's")?;
        let audience = given(&self.audience).unwrap_or(server.as_str().trim_end_matches('/')).to_owned();
        let credential = match self.token.given()? {
            Some(token) => Credential::Given(token),
            None => Credential::of_job(audience)?,
        };
        Ok(Client::new(server, credential))
    }
}

pub struct Client {
    agent: Agent,
    server: Url,
    credential: Credential,
}

impl Client {
    pub fn new(server: Url, credential: Credential) -> Self {
        Client { agent: http::agent(&server), server, credential }
    }

    /// The address of something under `/api/v1`.
    pub fn url(&self, segments: &[&str], query: &[(&str, &str)]) -> Url {
        http::url(&self.server, &[&["api", "v1"], segments].concat(), query)
    }

    pub fn send_json<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        body: &serde_json::Value,
    ) -> Result<T, Failure> {
        self.send(method, url, &[], body.to_string())
    }

    /// One try.
    pub fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        headers: &[(header::HeaderName, &str)],
        body: impl AsSendBody,
    ) -> Result<T, Failure> {
        let request = Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::AUTHORIZATION, format!("Bearer {}", self.credential.token()?));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, *value));
        let request = request
            .body(body)
            .map_err(|_| anyhow!("the token has invalid characters, such as a line break; check KUBEPLAN_TOKEN"))?;
        Ok(http::exchange(&self.agent, request)?.json()?)
    }
}
