//! The token that a request carries: a given one, or one that the CI system signs on demand.

use std::cell::RefCell;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use kubeplan_environment::{given, read_secret, secret_variable, variable};
use serde::Deserialize;
use ureq::http::{Request, header};
use url::Url;

use crate::http::{self, Failure};

/// GitHub's and Buildkite's tokens last five minutes, and an upload may take a few.
const REUSE: Duration = Duration::from_secs(60);

pub enum Credential {
    Given(String),
    Oidc { issuer: Issuer, audience: String, latest: RefCell<Option<(Instant, String)>> },
}

pub enum Issuer {
    Actions { url: Url, bearer: String },
    Buildkite,
    CircleCi,
}

#[derive(clap::Args)]
pub struct TokenArguments {
    /// The API token. Prefer the variable KUBEPLAN_TOKEN, because other users of a machine can read a command's flags.
    #[arg(long, value_name = "TOKEN")]
    token: Option<String>,
    /// Read the API token from this file [env: KUBEPLAN_TOKEN_FILE]
    #[arg(long, value_name = "FILE", conflicts_with = "token")]
    token_file: Option<std::path::PathBuf>,
}

impl TokenArguments {
    pub fn given(&self) -> anyhow::Result<Option<String>> {
        match (given(&self.token), &self.token_file) {
            (Some(token), _) => Ok(Some(token.to_owned())),
            (None, Some(path)) => read_secret(path).map(Some),
            (None, None) => secret_variable("KUBEPLAN_TOKEN"),
        }
    }
}

impl Credential {
    /// The OIDC token of the CI job that this runs in.
    pub fn of_job(audience: String) -> anyhow::Result<Self> {
        let request = variable("ACTIONS_ID_TOKEN_REQUEST_URL").zip(variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN"));
        let issuer = match request {
            Some((url, bearer)) => {
                Issuer::Actions { url: url.parse().context("ACTIONS_ID_TOKEN_REQUEST_URL is not a valid URL")?, bearer }
            }
            None if variable("GITHUB_ACTIONS").is_some() => bail!(
                "this job has no OIDC token. Give the job `permissions: id-token: write`, or set KUBEPLAN_TOKEN. A \
                 job for a pull request from a fork gets neither an OIDC token nor secrets."
            ),
            None if variable("GITLAB_CI").is_some() => bail!(
                "this job has no token. Give the job `id_tokens: {{KUBEPLAN_TOKEN: {{aud: {audience}}}}}`, or set \
                 KUBEPLAN_TOKEN to a token from `kubeplan token create`."
            ),
            None if variable("BUILDKITE").is_some() => Issuer::Buildkite,
            None if variable("CIRCLECI").is_some() => Issuer::CircleCi,
            None => bail!("no token was given. Set KUBEPLAN_TOKEN to a token from `kubeplan token create`."),
        };
        Ok(Credential::Oidc { issuer, audience, latest: RefCell::default() })
    }

    pub(super) fn token(&self) -> Result<String, Failure> {
        match self {
            Credential::Given(token) => Ok(token.clone()),
            Credential::Oidc { issuer, audience, latest } => {
                let mut latest = latest.borrow_mut();
                match latest.as_ref().filter(|(at, _)| at.elapsed() < REUSE) {
                    Some((_, token)) => Ok(token.clone()),
                    None => Ok(latest.insert((Instant::now(), issuer.sign(audience)?)).1.clone()),
                }
            }
        }
    }
}

impl Issuer {
    fn sign(&self, audience: &str) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Signed {
            value: String,
        }
        match self {
            Issuer::Actions { url, bearer } => {
                let mut url = url.clone();
                url.query_pairs_mut().append_pair("audience", audience);
                let request = Request::get(url.as_str()).header(header::AUTHORIZATION, format!("Bearer {bearer}"));
                let request = request.body(()).map_err(|_| {
                    anyhow!("ACTIONS_ID_TOKEN_REQUEST_TOKEN has characters that an HTTP header cannot hold")
                })?;
                Ok(http::exchange(&http::agent(&url), request)?.json::<Signed>()?.value)
            }
            Issuer::Buildkite => Ok(printed_by("buildkite-agent", &["oidc", "request-token", "--audience", audience])?),
            Issuer::CircleCi => {
                let claims = serde_json::json!({ "aud": audience }).to_string();
                Ok(printed_by("circleci", &["run", "oidc", "get", "--claims", &claims])?)
            }
        }
    }
}

fn printed_by(program: &str, arguments: &[&str]) -> anyhow::Result<String> {
    let failed = || format!("KUBEPLAN_TOKEN is not set, and `{program}` did not return an OIDC token");
    let output = Command::new(program).args(arguments).stderr(Stdio::inherit()).output().with_context(failed)?;
    ensure!(output.status.success(), failed());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
