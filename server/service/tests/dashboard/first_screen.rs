//! What a review says before any diff: what fails, why, what to do, where in the code, and what it rests on.

use kubeplan_engine::report::{Severity, Verdict};
use kubeplan_engine::{Config, Report};
use kubeplan_testkit::{Browser, scenario, scenario_names};
use serde_json::{Value, json};

use crate::support::{PULL, REPOSITORY, Team, assert_has, in_sight};

fn review(plan: Vec<u8>) -> Report {
    kubeplan_engine::review(plan, &Config::default()).unwrap()
}

fn kubectl_plan(changes: impl IntoIterator<Item = (Value, Value)>) -> Vec<u8> {
    let change = |(at, (before, after)): (usize, (Value, Value))| {
        let action = if after.is_null() { "delete" } else { "update" };
        let [before, after] =
            [before, after].map(|side| (!side.is_null()).then(|| json!({"yaml_body": side.to_string()})));
        let change = json!({"actions": [action], "before": before, "after": after});
        json!({"address": format!("kubectl_manifest.r{at}"), "mode": "managed", "type": "kubectl_manifest", "change": change})
    };
    let changes: Vec<Value> = changes.into_iter().enumerate().map(change).collect();
    json!({"format_version": "1.2", "resource_changes": changes}).to_string().into()
}

fn deployment(name: &str, label: &str, image: &str) -> Value {
    let template =
        json!({"metadata": {"labels": {"app": label}}, "spec": {"containers": [{"name": "app", "image": image}]}});
    let spec = json!({"selector": {"matchLabels": {"app": label}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

async fn set_screen(browser: &Browser, [width, height]: [u32; 2]) {
    let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
    browser.devtools("Emulation.setDeviceMetricsOverride", screen).await;
}

#[tokio::test]
async fn the_first_remedy_of_every_dangerous_scenario_is_on_the_first_screen() {
    let team = Team::new().await;
    let browser = team.browser("writer", PULL).await;
    let dangerous = scenario_names().into_iter().filter(|name| review(scenario(name)).verdict == Verdict::Danger);
    let mut too_low = Vec::new();
    for name in dangerous {
        let pull = team.repository.open_pull("author", &["main.tf"]);
        team.upload_to(&pull, "prod", scenario(&name)).await;
        for screen in [[1280, 800], [390, 844]] {
            browser.go("about:blank").await;
            set_screen(&browser, screen).await;
            browser.go(&format!("{REPOSITORY}/pulls/{}", pull.number)).await;
            assert_eq!(browser.eval("scrollY").await, 0);
            let top = browser.eval("document.querySelector('.findings .remedy').getBoundingClientRect().top").await;
            too_low.extend(
                (top.as_f64().unwrap() > f64::from(screen[1] - 20)).then(|| format!("{name} {screen:?}: {top}")),
            );
        }
    }
    assert!(too_low.is_empty(), "{too_low:#?}");
    browser.finish().await;
}

#[tokio::test]
async fn one_cause_has_one_headline_and_a_loss_of_data_comes_first() {
    let team = Team::new().await;
    let names = (0..30).map(|number| format!("web-{number:02}"));
    let relabelled =
        names.map(|name| (deployment(&name, &name, "web:1"), deployment(&name, &format!("new-{name}"), "web:1")));
    let claim =
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data", "namespace": "zoo"}});
    team.upload("prod", kubectl_plan(relabelled.chain([(claim, Value::Null)]))).await;
    let browser = team.browser("reader", PULL).await;
    assert_eq!(browser.texts(".headlines .rule").await, ["data-loss", "immutable-selector"]);
    browser.sees(".headlines .others", "24 more").await;
    browser.click(".headlines .headline").await;
    browser.sees(".finding:target", "zoo/data").await;
    browser.finish().await;
}

#[tokio::test]
async fn an_upgrade_has_an_overview_and_a_role_an_outline() {
    let team = Team::new().await;
    let role = |verb: &str| {
        let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]);
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "a", "namespace": "shop"}, "rules": rules})
    };
    let upgraded = ["b", "c"].map(|name| (deployment(name, name, "web:1.1"), deployment(name, name, "web:1.2")));
    team.upload("prod", kubectl_plan(upgraded.into_iter().chain([(role("get"), role("list"))]))).await;
    assert_has(&team.pull.bot_comment(), "`web:1.1` becomes `web:1.2`");
    let browser = team.browser("reader", PULL).await;
    assert_eq!(browser.texts(".overview dt").await, ["Images", "Permissions", "Restarts"]);
    assert_eq!(browser.texts(".outline bdi").await, ["pods: get", "pods: list"]);
    browser.click(".outlined > summary").await;
    in_sight(&browser, ".outlined ins").await;
    assert_eq!(browser.violations().await, [""; 0]);
    browser.finish().await;
}

#[tokio::test]
async fn the_page_and_the_comment_link_to_the_line_and_say_what_was_looked_at() {
    let team = Team::new().await;
    let (mut report, commit) = (review(scenario("selector-three-ways")), team.pull.head());
    assert_eq!(report.findings[0].severity, Severity::Danger);
    report.findings[0].location =
        serde_json::from_value(json!({"file": "prod/<b>.tf", "line": 42, "commit": commit})).ok();
    report.sources = serde_json::from_value(json!({"clusters": [{"name": "prod-eu", "version": "1.34"}]})).unwrap();
    let route = format!("/api/v1{REPOSITORY}/reports?pull=1&commit={commit}");
    team.server.post(&route, serde_json::to_vec(&report).unwrap()).await.expect(201);
    team.server.wait_until_idle().await;

    let url = format!("{}/acme/infra/blob/{commit}/prod/%3Cb%3E.tf#L42", team.github.url());
    assert_has(&team.pull.bot_comment(), &format!("[`prod/<b>.tf:42`]({url})"));
    assert_has(&team.pull.bot_comment(), "prod-eu");
    let browser = team.browser("reader", PULL).await;
    assert_eq!(browser.texts(&format!("a.location[href='{url}']")).await, ["prod/<b>.tf:42"; 2]);
    browser.sees(".sources", "prod-eu").await;
    browser.finish().await;
}

#[tokio::test]
async fn an_ignored_failure_is_not_called_no_warnings() {
    let team = Team::new().await;
    team.repository.set_config("ignore: [{rule: immutable-selector, reason: known}]");
    team.upload("prod", kubectl_plan([(deployment("a", "old", "web:1"), deployment("a", "new", "web:1"))])).await;
    let browser = team.browser("reader", PULL).await;
    browser.sees(".verdict h2", "The apply will fail").await;
    browser.finish().await;
}
