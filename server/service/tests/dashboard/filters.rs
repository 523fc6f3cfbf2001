//! The review's filters find what the page shows, and show what they are set to.

use kubeplan_testkit::{config_map_plan, scenario};
use serde_json::{Value, json};

use crate::support::{PULL, Team};

const OBJECTS: &str = "#cards .card h3";

#[tokio::test]
async fn words_find_the_same_objects_in_a_stored_plan_as_in_a_dropped_one() {
    let team = Team::new().await;
    let browser = team.browser("reader", "/try").await;
    let file = tempfile::NamedTempFile::new().unwrap();
    for (name, words) in [("unknown-values", "known after apply"), ("secrets-everywhere", "hidden")] {
        std::fs::write(&file, scenario(name)).unwrap();
        browser.go("/try").await;
        browser.fill("#plan-file", file.path().to_str().unwrap()).await;
        browser.fill("#search", words).await;
        browser.until(&format!("new URLSearchParams(location.search).get('q') === '{words}'")).await;
        let in_dropped = browser.texts(OBJECTS).await;
        assert!(in_dropped.len() >= 4, "{in_dropped:?}");

        let stored = team.upload("prod", scenario(name)).await;
        browser.go(&format!("{stored}?q={words}")).await;
        assert_eq!(browser.texts(OBJECTS).await, in_dropped);
    }
    browser.finish().await;
}

#[tokio::test]
async fn a_findings_rule_and_id_find_its_object_and_a_filter_that_finds_none_shows_its_value() {
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let browser = team.browser("reader", &format!("{PULL}?rule=immutable-selector")).await;
    let (objects, ids) = (browser.texts(OBJECTS).await, browser.texts(".card .finding .id").await);
    browser.go(&format!("{PULL}?q=immutable-selector")).await;
    assert_eq!(browser.texts(OBJECTS).await, objects);
    browser.go(&format!("{PULL}?q={}", ids[0])).await;
    assert_eq!(browser.texts(OBJECTS).await, objects[..1]);

    browser.go(&format!("{PULL}?kind=Service&effect=create&stack=<i>eu")).await;
    assert_eq!(browser.texts(".filters :checked").await, ["create (0)", "Any severity", "Service (0)", "<i>eu (0)"]);
    browser.finish().await;
}

#[tokio::test]
async fn the_fold_of_a_long_change_counts_its_lines() {
    let team = Team::new().await;
    let data = |value: &str| Value::Object((0..600).map(|key| (format!("key{key:03}"), json!(value))).collect());
    team.upload("prod", config_map_plan([("long", data("old"), data("new"))])).await;
    let browser = team.browser("reader", PULL).await;
    let label = browser.texts("a.fold").await.remove(0);
    assert!(label.starts_with("Show 10") && label.ends_with(" more lines"), "{label}");
    browser.finish().await;
}
