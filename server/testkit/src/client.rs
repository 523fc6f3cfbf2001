//! The HTTP client with which tests call a server and check its answers.

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, redirect};
use serde_json::Value;

use crate::github::Pull;
use crate::server::ADMIN_TOKEN;

/// Follows no redirect and keeps no cookie.
#[derive(Clone)]
pub struct Client {
    /// Without a final slash.
    pub url: String,
    token: Option<String>,
    http: reqwest::Client,
}

/// An open connection would hold up a server that is stopping.
pub(crate) fn http() -> reqwest::Client {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
    rustls::crypto::ring::default_provider().install_default().ok();
    // No test speaks TLS, and loading the system's certificates for each client is slow.
    let builder = reqwest::Client::builder().tls_certs_only([]).no_proxy();
    builder.redirect(redirect::Policy::none()).pool_max_idle_per_host(0).build().unwrap()
}

impl Client {
    /// With the admin token.
    pub fn new(url: &str) -> Self {
        Client { url: url.to_owned(), token: Some(ADMIN_TOKEN.into()), http: http() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Client { token: Some(token.to_owned()), ..self.clone() }
    }

    pub fn anonymous(&self) -> Self {
        Client { token: None, ..self.clone() }
    }

    /// `target` is a path on the server, or a whole URL.
    pub fn request(&self, method: Method, target: &str) -> RequestBuilder {
        let url = if target.starts_with('/') { format!("{}{target}", self.url) } else { target.to_owned() };
        let request = self.http.request(method, url);
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub async fn get(&self, target: &str) -> Answer {
        self.request(Method::GET, target).answer().await
    }

    pub async fn post(&self, target: &str, body: impl Into<reqwest::Body>) -> Answer {
        self.request(Method::POST, target).body(body).answer().await
    }

    /// `query` is such as `pull=7&commit=abc1234`.
    pub async fn upload(&self, repository: &str, query: &str, plan: impl Into<reqwest::Body>) -> Answer {
        self.post(&format!("/api/v1/repos/{repository}/plans?{query}"), plan).await
    }

    /// For the pull request's head.
    pub async fn upload_to(&self, pull: &Pull, stack: &str, plan: impl Into<reqwest::Body>) -> Answer {
        let path = format!("/api/v1/repos/{}/plans", pull.repository.name());
        let query = [("pull", pull.number.to_string()), ("commit", pull.head()), ("stack", stack.to_owned())];
        self.request(Method::POST, &path).query(&query).body(plan).answer().await
    }

    /// Says which stacks to expect for a commit.
    pub async fn announce(&self, repository: &str, commit: &str, stacks: Value) -> Answer {
        let path = format!("/api/v1/repos/{repository}/commits/{commit}/stacks");
        self.request(Method::PUT, &path).json(&stacks).answer().await
    }
}

pub trait Sendable {
    /// Sends it and reads the whole answer.
    fn answer(self) -> impl Future<Output = Answer> + Send;
}

impl Sendable for RequestBuilder {
    async fn answer(self) -> Answer {
        let response = self.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { status, headers, text: response.text().await.unwrap() }
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    /// Checks that it is a problem document with this status, whose `detail` has these words.
    #[track_caller]
    pub fn expect_problem(self, status: u16, words: &str) -> Self {
        let answer = self.expect(status);
        assert_eq!(answer.header("content-type"), "application/problem+json");
        assert!(answer.field("detail").contains(words), "no `{words}` in {}", answer.text);
        answer
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("no JSON: {}", self.text))
    }

    /// A string at the top of the JSON.
    #[track_caller]
    pub fn field(&self, name: &str) -> String {
        self.json()[name].as_str().unwrap_or_else(|| panic!("no `{name}` in {}", self.text)).to_owned()
    }

    /// Empty where there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}
