//! What a reviewer does on a review page, in Chromium.

use kubeplan_testkit::{config_map_plan, scenario};
use serde_json::json;

use crate::support::{PULL, REPOSITORY, Team, long_objects, setting};

const FOCUSED_OBJECT: &str = "document.activeElement.closest('.card')?.querySelector('h3 bdi').textContent";
const ESCAPE: &str = "\u{e00c}";

#[tokio::test]
async fn a_reviewer_signs_in_filters_acknowledges_and_the_check_turns_green() {
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    team.upload("staging", scenario("routine-release")).await;
    assert_eq!(team.pull.check().state(), "failure");

    let browser = team.browser("writer", "/").await;
    browser.sees(".row", "2 fail").await;
    browser.click(".row-title").await;
    browser.sees("#check", "Check fails").await;
    browser.sees(".forecast", "Terraform says update in place").await;
    browser.sees(".forecast", "the apply fails").await;
    browser.sees(".map figcaption", "Service shop-selector/cart no longer selects").await;
    assert_eq!(browser.texts(".tree summary b").await, ["prod", "staging"]);
    let above_finding = "[...document.querySelectorAll('.diff > .finding')]
        .find(e => e.innerText.includes('immutable-selector')).previousElementSibling.innerText";
    assert!(browser.eval(above_finding).await.as_str().unwrap().contains("app.kubernetes.io/name"));
    assert_eq!(browser.texts(".card:last-child mark").await, ["18", "19"]);

    browser.click("#effect [value=fails]").await;
    browser.counts(".card", 2).await;
    browser.fill("#search", "search").await;
    browser.counts(".card", 1).await;
    browser.until("location.search === '?q=search&effect=fails' && document.activeElement.id === 'search'").await;
    browser.go(&browser.url().await).await;
    assert_eq!(browser.texts(".card h3 bdi").await, ["shop-selector/search"]);
    browser.go(&format!("{PULL}?q=IMAGE:+storefront:4.19")).await;
    assert_eq!(browser.texts(".card h3 bdi").await, ["shop-release/storefront"]);
    browser.go(&format!("{PULL}?q=apiVersion")).await;
    browser.sees("#cards", "No object matches").await;
    browser.go(&format!("{PULL}?severity=danger&kind=Deployment")).await;
    browser.counts(".card", 3).await;

    let open = browser.texts(".finding.danger").await.len();
    for done in 1..=open {
        browser.fill(".finding.danger input[name=reason]", "Tonight, with traffic drained\u{e007}").await;
        browser.counts(".finding.acknowledged", done).await;
    }
    browser.sees("#check", "Check passes").await;
    team.server.wait_until_idle().await;
    assert_eq!(team.pull.check().state(), "success");

    browser.click("button[name=withdraw]").await;
    browser.sees("#check", "Check fails").await;
    team.server.wait_until_idle().await;
    assert_eq!(team.pull.check().state(), "failure");
    browser.go(&format!("{REPOSITORY}/acknowledgements")).await;
    browser.sees(".row", "Withdrawn just now by writer").await;
    browser.counts(".row", open).await;
    browser.finish().await;
}

#[tokio::test]
async fn marks_hold_until_an_object_changes_and_pushes_compare() {
    let team = Team::new().await;
    team.upload("prod", setting(&[("altered", "first"), ("dropped", "x"), ("same", "x")])).await;
    let visited = team.pull.head();
    let browser = team.browser("reader", PULL).await;
    for (position, name) in [(1, "altered"), (2, "dropped"), (3, "same")] {
        browser.press("jv").await;
        browser.sees("#viewed-count", &position.to_string()).await;
        assert_eq!(browser.eval(FOCUSED_OBJECT).await, format!("shop/{name}"));
    }

    team.push().await;
    team.upload("prod", setting(&[("altered", "second"), ("same", "x")])).await;
    team.push().await;
    team.upload("prod", setting(&[("added", "x"), ("altered", "third"), ("same", "x")])).await;
    browser.go(PULL).await;
    browser.sees("#since", "1 added, 1 altered, 1 dropped").await;
    assert_eq!(browser.texts(".card:has(.viewed[aria-pressed=true]) h3 bdi").await, ["shop/same"]);
    assert_eq!(browser.texts(".card .badge.solid").await, ["New since your last visit", "Changed since you viewed it"]);
    browser.click("#unviewed").await;
    browser.counts(".card", 2).await;

    browser.click(".tabs a[href$=compare]").await;
    browser.sees(".verdict", "which you last visited").await;
    assert_eq!(browser.eval("document.querySelector('#from').value").await, visited);
    assert_eq!(browser.texts(".card .badge.solid").await, ["Added to the plan", "Altered", "Dropped from the plan"]);
    assert_eq!(browser.texts(".card:nth-child(2) :is(del, ins)").await, ["value: first", "value: third"]);
    browser.click("#from option:nth-child(2)").await;
    browser.sees(".card del", "value: second").await;
    browser.counts(".card", 2).await;

    browser.click(".tabs a[href$=pushes]").await;
    browser.counts(".timeline > li", 3).await;
    browser.finish().await;
}

#[tokio::test]
async fn the_keyboard_moves_through_objects_and_findings() {
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let browser = team.browser("reader", PULL).await;
    let objects = browser.texts(".card h3 bdi").await;
    for (key, position) in [("j", 0), ("j", 1), ("j", 2), ("k", 1)] {
        browser.press(key).await;
        assert_eq!(browser.eval(FOCUSED_OBJECT).await, objects[position]);
    }
    browser.press("n").await;
    assert_eq!(
        browser.eval("document.activeElement === document.querySelector('.card:nth-child(2) .finding')").await,
        true
    );
    browser.press("e").await;
    browser.sees(".card:nth-child(2) .l", "apiVersion").await;
    browser.press("s").await;
    browser.counts(".diff.split", 3).await;
    browser.go(PULL).await;
    browser.until("[...document.querySelectorAll('.split .l')].some(row => row.querySelector('del') && row.querySelector('ins'))").await;

    browser.press("?").await;
    browser.sees("dialog", "Next and previous finding").await;
    browser.press(ESCAPE).await;
    browser.press("/cart").await;
    browser.counts(".card", 1).await;

    let origin = json!({"origin": team.server.url, "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]});
    browser.devtools("Browser.grantPermissions", origin).await;
    browser.click(".address [data-copy]").await;
    browser.sees("#status", "Copied").await;
    assert_eq!(browser.eval("navigator.clipboard.readText()").await, "kubernetes_deployment_v1.cart");
    browser.finish().await;
}

#[tokio::test]
async fn what_a_page_leaves_out_is_loaded_on_demand_and_can_be_linked_to() {
    let team = Team::new().await;
    team.upload("prod", long_objects(25)).await;
    let browser = team.browser("reader", PULL).await;
    browser.counts(".card", 20).await;
    browser.click(".pager [rel=next]").await;
    browser.counts(".card", 25).await;
    browser.counts(".pager a", 0).await;

    browser.click(".card:last-child a.fold").await;
    browser.sees(".card:last-child .l", "key599").await;
    browser.click(".card:last-child .fold[open] .l:nth-of-type(300) a.n").await;
    let line = browser.texts(".l:has(> :target) code").await;
    assert!(line[0].starts_with("key3"), "{line:?}");

    browser.go(&browser.url().await).await;
    browser.sees(".card:last-child .l:has(> :target)", &line[0]).await;
    browser
        .until("(top => top > 0 && top < innerHeight)(document.querySelector(':target').getBoundingClientRect().top)")
        .await;
    assert_eq!(browser.texts(".card:last-child h3 bdi").await, ["shop/config-24"]);
    browser.finish().await;
}

#[tokio::test]
async fn reading_and_acknowledging_work_without_javascript() {
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    team.upload("staging", long_objects(1)).await;
    let browser = team.browser("writer", "/").await;
    browser.devtools("Emulation.setScriptExecutionDisabled", json!({"value": true})).await;
    browser.go(PULL).await;
    browser.click("details.fold summary").await;
    browser.sees(".l", "apiVersion").await;
    browser.fill(".finding input[name=reason]", "Fine\u{e007}").await;
    browser.counts(".finding.acknowledged", 1).await;

    browser.click("#kind [value=ConfigMap]").await;
    browser.click(".filters button").await;
    browser.counts(".card", 1).await;
    browser.click("a.fold").await;
    browser.sees("h1", "ConfigMap shop/config-00").await;
    browser.sees(".l", "key599").await;
    browser.finish().await;
}

#[tokio::test]
async fn a_refused_acknowledgement_gives_its_reason_back() {
    const REASON: &str = "Tonight, <b>with</b> traffic drained";
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let browser = team.browser("writer", PULL).await;
    team.upload("prod", scenario("routine-release")).await;

    browser.fill(".finding input[name=reason]", &format!("{REASON}\u{e007}")).await;
    browser.sees("#problem", "no finding with that id").await;
    browser.sees(".snippet", REASON).await;
    browser.click("main a.button").await;
    browser.sees("#check", "Check passes").await;
    browser.finish().await;
}

#[tokio::test]
async fn markup_in_a_plan_stays_text() {
    const MARKUP: &str = r#""'></code></title><img src=x id=injected><script>document.title='run'</script>"#;
    let team = Team::new().await;
    team.pull.set_title(MARKUP);
    let plan = |value: &str| {
        config_map_plan([(MARKUP, json!({MARKUP: "old"}), json!({MARKUP: format!("{value}\n{MARKUP}\n")}))])
    };
    team.upload(MARKUP, plan("first")).await;
    team.push().await;
    let stored = team.upload(MARKUP, plan("second")).await;
    let renamed =
        String::from_utf8(scenario("selector-three-ways")).unwrap().replace("shop-selector", "<img src=x id=injected>");
    team.upload("prod", renamed.into()).await;

    let browser = team.browser("writer", PULL).await;
    browser.fill(".finding input[name=reason]", &format!("{MARKUP}\u{e007}")).await;
    browser.sees(".finding q", MARKUP).await;
    browser.sees("ins", MARKUP).await;
    let history = browser.eval("document.querySelector('.card:last-child a[href*=objects]').href").await;
    let mut pages = vec!["/".to_owned(), stored, history.as_str().unwrap().to_owned()];
    pages.extend(
        ["", "/pushes", "/compare", "?view=split", "?q=%22%3E%3Cimg+id=injected%3E"]
            .map(|rest| format!("{PULL}{rest}")),
    );
    pages.extend(["", "/objects", "/acknowledgements"].map(|rest| format!("{REPOSITORY}{rest}")));
    for page in pages {
        browser.go(&page).await;
        browser.sees("main", MARKUP).await;
        assert_eq!(browser.eval("document.querySelectorAll('#injected, body script').length").await, 0, "{page}");
    }
    browser.finish().await;
}

#[tokio::test]
async fn a_dropped_plan_is_read_and_not_stored() {
    let team = Team::new().await;
    let browser = team.browser("reader", "/try").await;
    browser.fill("#plan", "Terraform will perform the following actions:").await;
    browser.click("#paste button").await;
    browser.sees("#failure", "terraform show -json").await;

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, scenario("secrets-everywhere")).unwrap();
    browser.fill("#plan-file", file.path().to_str().unwrap()).await;
    browser.sees(".l .hidden-value", "hidden").await;
    assert_eq!(browser.eval("document.documentElement.outerHTML.includes('CANARY')").await, false);
    browser.click(".verdict a.rollout").await;
    browser.counts(".card", 1).await;

    browser.go("/try").await;
    let plan = json!(String::from_utf8(scenario("unknown-values")).unwrap());
    let drop = format!(
        "(dataTransfer => (dataTransfer.items.add(new File([{plan}], 'plan.json')),
          document.body.dispatchEvent(new DragEvent('drop', {{dataTransfer, bubbles: true, cancelable: true}}))))(new DataTransfer())"
    );
    browser.eval(&drop).await;
    browser.sees(".l .unknown-value", "known after apply").await;
    assert_eq!(team.server.database.count("plans").await, 0);
    assert!(!team.server.database.dump().await.contains("billing"));
    browser.finish().await;
}
