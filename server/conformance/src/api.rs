//! A client for the lab's API server, which it reaches through `kubectl proxy` on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use ureq::http::{Method, Request};

/// The context that `cluster up` writes. Experiments create and delete objects, so they run nowhere else.
const LAB_CONTEXT: &str = "lab";

pub struct Api {
    proxy: Child,
    base: String,
    agent: ureq::Agent,
}

/// The server's response: the object, or the Status that explains a refusal.
pub enum Answer {
    Accepted(Value),
    Refused(Value),
}

impl Answer {
    pub fn accepted(self) -> Option<Value> {
        match self {
            Answer::Accepted(object) => Some(object),
            Answer::Refused(_) => None,
        }
    }

    pub fn required(self) -> Result<Value> {
        match self {
            Answer::Accepted(object) => Ok(object),
            Answer::Refused(status) => bail!("the API server refused the request: {}", status["message"]),
        }
    }
}

impl Api {
    pub fn connect() -> Result<Self> {
        let context = Command::new("kubectl").args(["config", "current-context"]).output();
        let context = context.context("kubectl is missing; start this tool with server/conformance/run")?.stdout;
        ensure!(
            context.trim_ascii() == LAB_CONTEXT.as_bytes(),
            "kubectl's current context is not the lab; start this tool with server/conformance/run"
        );

        let mut proxy = Command::new("kubectl").args(["proxy", "--port=0"]).stdout(Stdio::piped()).spawn()?;
        let mut greeting = String::new();
        BufReader::new(proxy.stdout.as_mut().context("kubectl proxy has no output")?).read_line(&mut greeting)?;
        let address = greeting.split_whitespace().last().context("kubectl proxy did not start")?;
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(120)));
        Ok(Api { proxy, base: format!("http://{address}"), agent: config.build().into() })
    }

    pub fn send(&self, method: Method, path: &str, body: &Value) -> Result<Answer> {
        Ok(self.send_for_warnings(method, path, body)?.0)
    }

    pub fn send_for_warnings(&self, method: Method, path: &str, body: &Value) -> Result<(Answer, Vec<String>)> {
        let content_type = match method {
            Method::PATCH if path.contains("force=true") => "application/apply-patch+yaml",
            Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base))
            .header("Content-Type", content_type)
            .body(if body.is_null() { Vec::new() } else { serde_json::to_vec(body)? })?;
        let mut response = self.agent.run(request).with_context(|| format!("requesting {path}"))?;
        let bytes = response.body_mut().with_config().limit(1 << 28).read_to_vec()?;
        let warnings =
            response.headers().get_all("warning").iter().map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        let answer = if response.status().is_success() {
            Answer::Accepted(serde_json::from_slice(&bytes).with_context(|| format!("reading {path}"))?)
        } else {
            // A few odd objects make the server drop the request, and the proxy then answers with no Status.
            Answer::Refused(serde_json::from_slice(&bytes).unwrap_or_default())
        };
        Ok((answer, warnings.collect()))
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, &Value::Null)?.required()
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        let options = json!({"propagationPolicy": "Background", "gracePeriodSeconds": 0});
        self.send(Method::DELETE, path, &options).map(drop)
    }

    /// Creates a namespace and waits for its default ServiceAccount, without which no Pod is admitted.
    pub fn make_namespace(&self, name: &str) -> Result<()> {
        self.send(Method::POST, "/api/v1/namespaces", &json!({"metadata": {"name": name}}))?.required()?;
        for _ in 0..300 {
            if self.get(&format!("/api/v1/namespaces/{name}/serviceaccounts/default")).is_ok() {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        bail!("namespace {name} got no default ServiceAccount; is the controller manager running?")
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        // An error here means that the proxy has already exited.
        let _ = self.proxy.kill();
        let _ = self.proxy.wait();
    }
}
