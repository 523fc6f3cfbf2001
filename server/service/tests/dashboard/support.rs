//! What the dashboard's tests share: a team with a repository, and visitors who sign in.

use std::time::Duration;

use kubeplan_testkit::github::{Pull, Repository};
use kubeplan_testkit::{Answer, Browser, Client, FakeGitHub, Sendable, TestServer, config_map_plan};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

pub const REPOSITORY: &str = "/repos/acme/infra";
pub const PULL: &str = "/repos/acme/infra/pulls/1";
pub const MORE: &str = "#cards + .pager [rel=next]";
pub const REASON_FIELD: &str = ".finding input[name=reason]";

/// A repository with an admin, a writer and a reader, and a pull request by `author`.
pub struct Team {
    pub server: TestServer,
    pub github: FakeGitHub,
    pub repository: Repository,
    pub pull: Pull,
}

impl Team {
    pub async fn new() -> Self {
        Self::trusting_access_for(Duration::from_secs(60)).await
    }

    pub async fn trusting_access_for(lifetime: Duration) -> Self {
        let github = FakeGitHub::start();
        let builder = TestServer::builder().github(&github);
        let server = builder.tune(move |settings| settings.timing.cache_lifetime = lifetime).start().await;
        let repository = github.add_repository("acme/infra");
        for (login, role) in [("owner", "admin"), ("writer", "write"), ("author", "write"), ("reader", "read")] {
            repository.grant(login, role);
        }
        let pull = repository.open_pull("author", &["main.tf"]);
        server.wait_until_idle().await;
        Team { server, github, repository, pull }
    }

    /// As `--expect STACK` would. Returns the plan's page.
    pub async fn upload(&self, stack: &str, plan: Vec<u8>) -> String {
        self.upload_to(&self.pull, stack, plan).await
    }

    pub async fn upload_to(&self, pull: &Pull, stack: &str, plan: Vec<u8>) -> String {
        let id = self.server.upload_to(pull, stack, plan).await.expect(201).field("id");
        self.server.announce(&pull.repository.name(), &pull.head(), json!({"expected": [stack]})).await.expect(200);
        self.server.wait_until_idle().await;
        format!("/plans/{id}")
    }

    pub async fn push(&self) -> String {
        let commit = self.pull.push();
        self.server.wait_until_idle().await;
        commit
    }

    /// Asks for the page, signs in through GitHub, and arrives at the page.
    pub async fn browser(&self, login: &str, path: &str) -> Browser {
        let browser = Browser::start(&self.server.url).await;
        self.github.sign_in_as(login);
        browser.go(path).await;
        browser.click("#github").await;
        browser.sees(".account", login).await;
        browser
    }

    /// The cookie of a begun sign-in, and the address that GitHub sends the browser back to.
    pub async fn begin_sign_in(&self, login: &str, next: &str) -> (String, String) {
        let client = self.server.anonymous();
        self.github.sign_in_as(login);
        let begun = client.request(Method::GET, "/login/github").query(&[("next", next)]).answer().await.expect(303);
        (cookie(&begun, "kubeplan_sign_in"), client.get(begun.header("location")).await.header("location").to_owned())
    }

    pub async fn sign_in(&self, login: &str) -> Visitor {
        let (attempt, callback) = self.begin_sign_in(login, "/").await;
        let answer = self.visitor(&attempt).get(&callback).await.expect(303);
        self.visitor(&cookie(&answer, "kubeplan_session"))
    }

    pub fn visitor(&self, cookie: &str) -> Visitor {
        Visitor { client: self.server.anonymous(), cookie: cookie.to_owned() }
    }
}

/// The whole `Set-Cookie` header of that name.
pub fn set_cookie<'a>(answer: &'a Answer, name: &str) -> Option<&'a str> {
    answer
        .headers
        .get_all("set-cookie")
        .iter()
        .map(|value| value.to_str().unwrap())
        .find(|value| value.starts_with(name))
}

fn cookie(answer: &Answer, name: &str) -> String {
    set_cookie(answer, name).unwrap().split(';').next().unwrap().to_owned()
}

/// Sends what a browser would, without running a page.
#[derive(Clone)]
pub struct Visitor {
    client: Client,
    pub cookie: String,
}

impl Visitor {
    pub fn request(&self, method: Method, target: &str) -> RequestBuilder {
        self.client.request(method, target).header("cookie", &self.cookie)
    }

    pub async fn get(&self, target: &str) -> Answer {
        self.request(Method::GET, target).answer().await
    }

    pub async fn page(&self, target: &str) -> String {
        self.get(target).await.expect(200).text
    }

    pub async fn submit(&self, target: &str, form: &[(&str, &str)]) -> Answer {
        self.request(Method::POST, target).header("origin", &self.client.url).form(form).answer().await
    }
}

/// Sets the key `value` of each of these ConfigMaps, which was `old`.
pub fn setting(values: &[(&str, &str)]) -> Vec<u8> {
    config_map_plan(values.iter().map(|(name, value)| (name, json!({"value": "old"}), json!({"value": value}))))
}

/// Sets the key `value` of the ConfigMaps `config-00`, `config-01` and so on.
pub fn numbered_objects(count: usize, value: &str) -> Vec<u8> {
    let names: Vec<String> = (0..count).map(|number| format!("config-{number:02}")).collect();
    setting(&names.iter().map(|name| (name.as_str(), value)).collect::<Vec<_>>())
}

/// ConfigMaps of 600 keys, of which the first changes.
pub fn long_objects(count: usize) -> Vec<u8> {
    let data = |first: &str| {
        let unchanged = (1..600).map(|key| (format!("key{key:03}"), json!("unchanged")));
        Value::Object(unchanged.chain([("key000".into(), json!(first))]).collect())
    };
    config_map_plan((0..count).map(|number| (format!("config-{number:02}"), data("old"), data("new"))))
}

/// Until the element is displayed, and its top is within the window.
pub async fn in_sight(browser: &Browser, selector: &str) {
    let is_in_sight =
        "(e, top = e?.getBoundingClientRect().top) => e?.checkVisibility() && top > -1 && top < innerHeight";
    browser.until(&format!("({is_in_sight})(document.querySelector({}))", json!(selector))).await;
}

/// Until the first such field holds the text.
pub async fn field_holds(browser: &Browser, selector: &str, text: &str) {
    browser.until(&format!("document.querySelector({})?.value === {}", json!(selector), json!(text))).await;
}

/// Reloads, and waits for the new page.
pub async fn reload(browser: &Browser) {
    browser.eval("(window.isOld = true, location.reload())").await;
    browser.until("!window.isOld").await;
}

/// Runs a snippet as a person would who pasted it into a shell, and returns what it printed.
pub async fn run_snippet(snippet: &str, folder: &std::path::Path, variables: &[(&str, &str)]) -> String {
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", snippet]).current_dir(folder).env("no_proxy", "*").envs(variables.iter().copied());
    String::from_utf8(shell.output().await.unwrap().stdout).unwrap()
}

/// What stands between each `before` and the next `after`.
pub fn between<'a>(text: &'a str, before: &str, after: &str) -> Vec<&'a str> {
    text.split(before).skip(1).filter_map(|rest| Some(rest.split_once(after)?.0)).collect()
}

/// Where the page's Acknowledge and Withdraw forms go.
pub fn acknowledgement_forms(page: &str) -> Vec<&str> {
    between(page, "action=\"", "\"").into_iter().filter(|action| action.ends_with("/acknowledgement")).collect()
}

#[track_caller]
pub fn assert_has(page: &str, words: &str) {
    assert!(page.contains(words), "no `{words}` in {}", page.split_once("<main").map_or(page, |(_, main)| main));
}
