//! The REST API, as a script sees it.

mod contract;
mod issuers;
mod reviews;
mod tokens;

use kubeplan_testkit::{Answer, Client, Sendable};
use reqwest::Method;
use serde_json::{Value, json};

pub const REPO: &str = "/api/v1/repos/acme/infra";
pub const PULL: &str = "pull=1&commit=abc1234";

pub async fn post(client: &Client, path: &str, body: Value) -> Answer {
    client.post(path, body.to_string()).await
}

pub async fn delete(client: &Client, path: &str) -> Answer {
    client.request(Method::DELETE, path).answer().await
}

pub async fn read(client: &Client, path: &str) -> Value {
    client.get(path).await.expect(200).json()
}

/// Every item of a list, read two at a time.
pub async fn list(client: &Client, path: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(after) = cursor {
        let request = client.request(Method::GET, path).query(&[("limit", "2"), ("cursor", &after)]);
        let page = request.answer().await.expect(200).json();
        items.extend(page["items"].as_array().unwrap().iter().cloned());
        cursor = page["next_cursor"].as_str().map(str::to_owned);
    }
    items
}

pub fn texts<'a>(items: &'a [Value], field: &str) -> Vec<&'a str> {
    items.iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// The secret of a new token for `acme/infra`.
pub async fn token(admin: &Client, scopes: &[&str]) -> String {
    let asked = json!({"name": "ci", "repositories": ["acme/infra"], "scopes": scopes});
    post(admin, "/api/v1/tokens", asked).await.expect(201).field("secret")
}
