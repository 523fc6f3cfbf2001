//! Sends every request to an API server. [`Client::get`] only reads. [`Client::dry_run`] makes the only other requests, and
//! gives each `dryRun=All`.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Request};
use http_body_util::{BodyExt, Limited};
use kubeplan_engine::evidence::cluster::{Api, Write};
use kubeplan_engine::report::code;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep, timeout_at};

use crate::missing::{Result, missing};

/// Fewer than the seats that the API server's flow control gives one client by default.
pub const IN_FLIGHT: usize = 16;

const CONNECT_TIME: Duration = Duration::from_secs(10);
const MAX_RESPONSE_BYTES: usize = 128 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const JSON: &str = "application/json";
const RUN_AGAIN: &str = "Check that the job can reach the cluster, and run the job again.";

pub struct Client(kube::Client);

pub struct Response {
    pub code: u16,
    /// `null` if it is not JSON.
    pub body: Json,
}

/// The path of a kind's objects, or of one of them.
pub struct Place(String);

impl Place {
    /// `None` for a name that no object can have. A `/` in it would lead to a subresource, which may ignore `dryRun`.
    pub fn new(api: &Api, namespace: Option<&str>, name: Option<&str>) -> Option<Self> {
        let root = if api.group().is_empty() { "/api" } else { "/apis" };
        let scope = namespace.into_iter().flat_map(|namespace| ["namespaces", namespace]);
        let mut segments = api.api_version.split('/').chain(scope).chain([&*api.plural]).chain(name);
        let path = segments.try_fold(root.to_owned(), |path, segment| {
            let is_valid = !["", ".", ".."].contains(&segment) && !segment.contains(['/', '%']);
            is_valid.then(|| format!("{path}/{}", utf8_percent_encode(segment, ESCAPED)))
        });
        path.map(Place)
    }

    pub fn path(&self) -> &str {
        &self.0
    }
}

/// What a GET asks to be sent.
#[derive(Clone, Copy)]
pub enum Accept {
    Whole,
    Metadata,
    MetadataList,
}

impl Client {
    /// Runs the kubeconfig's credential plugin, if it has one.
    pub async fn new(mut config: kube::Config, deadline: Instant) -> Result<Self> {
        // kube would also retry a 503 for minutes.
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIME);
        if let Some(exec) = &mut config.auth_info.exec {
            // Standard input may hold the plan.
            exec.interactive_mode = Some(kube::config::ExecInteractiveMode::Never);
        }
        match timeout_at(deadline, tokio::task::spawn_blocking(|| kube::Client::try_from(config))).await {
            Ok(Ok(client)) => client.map(Client).map_err(|error| failure(&error)),
            _ => Err(missing(
                "its credential plugin did not finish in time",
                "Check that `kubectl version` works in the job.",
            )),
        }
    }

    pub async fn get(&self, path: &str, query: &[(&str, &str)], accept: Accept, deadline: Instant) -> Result<Response> {
        let accept = match accept {
            Accept::Whole => JSON,
            Accept::Metadata => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
            Accept::MetadataList => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
        };
        self.send(Request::get(uri(path, query)).header(ACCEPT, accept), "", deadline).await
    }

    /// `None` if the write names something that no object can be called.
    pub async fn dry_run(
        &self,
        api: &Api,
        namespace: Option<&str>,
        write: &Write,
        deadline: Instant,
    ) -> Option<Result<Response>> {
        let mut query = vec![("dryRun", "All")];
        let (method, name, content_type, body) = match write {
            Write::Create { body, refuses_unknown_fields } => {
                query.extend(refuses_unknown_fields.then_some(("fieldValidation", "Strict")));
                (Method::POST, None, JSON, body.as_str())
            }
            Write::Replace { name, body } => (Method::PUT, Some(name), JSON, body.as_str()),
            Write::MergePatch { name, body } => {
                (Method::PATCH, Some(name), "application/merge-patch+json", body.as_str())
            }
            Write::Apply { name, body, field_manager, force } => {
                query.extend([
                    ("fieldManager", field_manager.as_str()),
                    ("force", if *force { "true" } else { "false" }),
                ]);
                (Method::PATCH, Some(name), "application/apply-patch+yaml", body.as_str())
            }
            // With a body, the API server would take the options from there and ignore the query.
            Write::Delete { name } => (Method::DELETE, Some(name), JSON, ""),
        };
        let place = Place::new(api, namespace, name.map(String::as_str))?;
        let request = Request::builder().method(method).uri(uri(place.path(), &query));
        Some(self.send(request.header(ACCEPT, JSON).header(CONTENT_TYPE, content_type), body, deadline).await)
    }

    /// Waits as long as flow control asks, and tries once more after a broken connection.
    async fn send(&self, request: http::request::Builder, body: &str, deadline: Instant) -> Result<Response> {
        let request =
            request.header(USER_AGENT, concat!("kubeplan/", env!("CARGO_PKG_VERSION"))).body(body.as_bytes().to_vec());
        let request =
            request.map_err(|_| missing("a request could not be made for it", "Check the names in the plan."))?;
        let attempts = async {
            let mut may_retry = true;
            loop {
                let response = match self.0.send(request.clone().map(Into::into)).await {
                    Err(_) if std::mem::take(&mut may_retry) => continue,
                    response => response.map_err(|error| failure(&error))?,
                };
                let code = response.status().as_u16();
                if code == 429 {
                    let seconds = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
                    sleep(Duration::from_secs(seconds.unwrap_or(1).clamp(1, 60))).await;
                    continue;
                }
                if code == 401 {
                    return Err(missing(
                        "its API server does not accept the credentials",
                        "Log in to the cluster again before the review.",
                    ));
                }
                let bytes = Limited::new(response.into_body(), MAX_RESPONSE_BYTES).collect().await;
                let bytes = bytes
                    .map_err(|_| missing("its API server broke off an answer, or sent more than 128 MiB", RUN_AGAIN))?;
                return Ok(Response { code, body: serde_json::from_slice(&bytes.to_bytes()).unwrap_or_default() });
            }
        };
        let too_slow =
            || missing("its API server did not answer in time", "Run the job again, or raise `--cluster-timeout`.");
        timeout_at(deadline, attempts).await.unwrap_or_else(|_| Err(too_slow()))
    }
}

fn uri(path: &str, query: &[(&str, &str)]) -> String {
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// kube's own text for a failed login holds the plugin's output, and for a proxy its password.
fn failure(error: &kube::Error) -> kubeplan_engine::evidence::Missing {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let is_login = |error: &&(dyn std::error::Error + 'static)| error.is::<kube::client::AuthError>();
    match error {
        _ if matches!(error, kube::Error::Auth(_)) || causes.clone().any(|cause| is_login(&cause)) => missing(
            "the kubeconfig's login failed",
            "Check that `kubectl version` works in the job, with the same context.",
        ),
        kube::Error::Service(_) | kube::Error::HyperError(_) | kube::Error::RustlsTls(_) => {
            let cause = causes.last().map(ToString::to_string).unwrap_or_default();
            missing(format!("its API server could not be reached: {}", code(cause)), RUN_AGAIN)
        }
        _ => missing(
            "kubeplan cannot use the kubeconfig's proxy or TLS settings",
            "Check the cluster's entry in the kubeconfig.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_to_another_path_or_into_the_query() {
        let api =
            Api { api_version: "v1".into(), kind: "Service".into(), plural: "services".into(), is_namespaced: true };
        let path = |namespace, name| Place::new(&api, Some(namespace), Some(name)).map(|place| place.0);
        for name in ["web/proxy", "web%2Fproxy", "..", ".", ""] {
            assert_eq!((path("shop", name), path(name, "web")), (None, None), "{name}");
        }
        assert_eq!(path("shop", "a?dryRun=#").as_deref(), Some("/api/v1/namespaces/shop/services/a%3FdryRun%3D%23"));
    }
}
