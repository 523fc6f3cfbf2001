//! What a reader's "viewed" marks say on the other pushes of a pull request.

use kubeplan_testkit::{Browser, scenario};
use serde_json::Value;

use crate::support::{PULL, Team, setting};

async fn toggle_mark(browser: &Browser, page: &str, viewed_after: &str) {
    browser.go(page).await;
    browser.click(".viewed").await;
    browser.sees("#viewed-count", viewed_after).await;
}

#[tokio::test]
async fn each_push_keeps_its_own_mark() {
    let team = Team::new().await;
    let mut pages = Vec::new();
    for value in ["first", "second", "second"] {
        pages.push(format!("{PULL}?commit={}", team.push().await));
        team.upload("prod", setting(&[("altered", value)])).await;
    }
    let browser = team.browser("reader", PULL).await;
    let marks = async || {
        let mut counts = Vec::new();
        for page in &pages {
            browser.go(page).await;
            counts.extend(browser.texts("#viewed-count").await);
        }
        counts
    };
    toggle_mark(&browser, &pages[2], "1").await;
    toggle_mark(&browser, &pages[0], "1").await;
    assert_eq!(marks().await, ["1", "1", "1"]);
    // The last two pushes have the same change, and so share a mark.
    toggle_mark(&browser, &pages[1], "0").await;
    assert_eq!(marks().await, ["1", "0", "0"]);
    browser.finish().await;
}

#[tokio::test]
async fn an_object_with_hidden_values_may_differ_and_only_a_changed_one_has_changed() {
    let team = Team::new().await;
    let with_config_map = |value: &str| {
        let [mut plan, mut other]: [Value; 2] = [scenario("secrets-everywhere"), setting(&[("altered", value)])]
            .map(|plan| serde_json::from_slice(&plan).unwrap());
        plan["resource_changes"].as_array_mut().unwrap().push(other["resource_changes"][0].take());
        plan.to_string().into_bytes()
    };
    team.upload("prod", with_config_map("first")).await;
    let browser = team.browser("reader", PULL).await;
    let objects = browser.texts(".card").await.len();
    browser.eval("document.querySelectorAll('.viewed').forEach((mark) => mark.click())").await;
    browser.counts(".viewed[aria-pressed=true]", objects).await;

    team.push().await;
    team.upload("prod", with_config_map("second")).await;
    browser.go(PULL).await;
    let mut badges = browser.texts(".card .badge.solid").await;
    badges.sort();
    assert_eq!(badges[0], "Changed since you viewed it");
    assert!(
        badges.len() > 5 && badges[1..].iter().all(|badge| badge == "May differ since you viewed it"),
        "{badges:?}"
    );
    browser.finish().await;
}
