//! The reader keeps their place and their words through a link, a reload, Back and a change of layout.

use kubeplan_testkit::{Browser, inflated_plan, scenario};
use serde_json::json;

use crate::support::{
    MORE, PULL, REASON_FIELD, Team, field_holds, in_sight, long_objects, numbered_objects, reload, setting,
};

/// The selector of the card of this ConfigMap, which must be on the page.
async fn card_of(browser: &Browser, name: &str) -> String {
    let id =
        format!("[...document.querySelectorAll('.card')].find(card => card.innerText.includes('shop/{name}'))?.id");
    format!("#{}", browser.until(&id).await.as_str().unwrap())
}

async fn is_at_top(browser: &Browser, selector: &str) {
    browser.until(&format!("Math.abs(document.querySelector('{selector}')?.getBoundingClientRect().top) < 25")).await;
}

async fn scroll_to(browser: &Browser, selector: &str) {
    let scroll = format!("scrollBy(0, document.querySelector('{selector}').getBoundingClientRect().top - 2)");
    browser.eval(&scroll).await;
    browser.until(&format!("'#' + history.state?.place.id === '{selector}'")).await;
}

#[tokio::test]
async fn a_link_leads_to_its_line_or_says_why_not() {
    let team = Team::new().await;
    team.upload("prod", numbered_objects(45, "new")).await;
    let browser = team.browser("reader", &format!("{PULL}?unviewed=1&page=2")).await;
    let card = card_of(&browser, "config-30").await;
    browser.click(&format!("{card} a.n.ins")).await;
    let link = browser.url().await;
    browser.click(&format!("{card} .viewed")).await;
    browser.sees("#viewed-count", "1").await;

    browser.go(&link).await;
    in_sight(&browser, &format!("{card} a.n.ins:target")).await;
    browser.go(&format!("{PULL}{card}")).await;
    is_at_top(&browser, &card).await;

    browser.go(&format!("{PULL}?at={}{card}-R999", &card[1..])).await;
    browser.sees("#status", "no longer in this object's diff").await;
    is_at_top(&browser, &card).await;

    browser.go(&format!("{PULL}?q=config-01&at={}", &card[1..])).await;
    browser.click("#missing-target a").await;
    is_at_top(&browser, &card).await;
    browser.counts("#missing-target", 0).await;

    team.push().await;
    team.upload("prod", setting(&[("config-00", "new")])).await;
    for link in [link, format!("{PULL}{card}")] {
        browser.go(&link).await;
        browser.sees("#missing-target", "A later push may have dropped it").await;
        in_sight(&browser, "#missing-target").await;
    }
    assert_eq!(browser.violations().await, [""; 0]);
    browser.finish().await;
}

#[tokio::test]
async fn a_long_list_opens_where_it_was_left_and_has_page_numbers() {
    let team = Team::new().await;
    team.upload("prod", numbered_objects(95, "new")).await;
    let browser = team.browser("reader", PULL).await;
    for shown in [40, 60, 80] {
        browser.click(MORE).await;
        browser.counts("#cards > .card", shown).await;
    }
    field_holds(&browser, ".page-numbers [name=page]", "4").await;
    // The last of its page, so that the window also shows objects of the next.
    let card = card_of(&browser, "config-59").await;
    scroll_to(&browser, &card).await;
    reload(&browser).await;
    is_at_top(&browser, &card).await;
    browser.sees(".count", "from number 41").await;

    let card = card_of(&browser, "config-65").await;
    scroll_to(&browser, &card).await;
    browser.eval(&format!("document.querySelector('{card} a[href*=objects]').click()")).await;
    browser.sees("h1", "config-65").await;
    browser.eval("history.back()").await;
    is_at_top(&browser, &card).await;

    browser.press("s").await;
    browser.until("document.querySelector('.diff.split')").await;
    is_at_top(&browser, &card).await;

    browser.devtools("Emulation.setScriptExecutionDisabled", json!({"value": true})).await;
    browser.go(&format!("{PULL}?kind=ConfigMap")).await;
    browser.sees(".page-numbers", "of 5").await;
    assert_eq!(browser.eval("document.querySelector('.page-numbers [name=page]').value = ''").await, "");
    browser.fill(".page-numbers [name=page]", "5\u{e007}").await;
    browser.sees(".count", "95 of 95 objects, 0 viewed, from number 81").await;
    browser.click(".layouts a").await;
    browser.until("location.search.includes('view=unified')").await;
    browser.sees(".count", "from number 81").await;
    browser.finish().await;
}

#[tokio::test]
async fn a_long_comparison_opens_where_it_was_left() {
    let team = Team::new().await;
    for value in ["first", "second"] {
        team.push().await;
        team.upload("prod", numbered_objects(70, value)).await;
    }
    let browser = team.browser("reader", &format!("{PULL}/compare")).await;
    for shown in [40, 60] {
        browser.click(MORE).await;
        browser.counts("#cards > .card", shown).await;
    }
    let card = card_of(&browser, "config-45").await;
    scroll_to(&browser, &card).await;
    reload(&browser).await;
    is_at_top(&browser, &card).await;
    browser.finish().await;
}

#[tokio::test]
async fn back_returns_from_a_link_within_the_page_and_from_a_filter() {
    let team = Team::new().await;
    team.upload("prod", numbered_objects(15, "new")).await;
    let browser = team.browser("reader", PULL).await;
    let (left, visited) = (card_of(&browser, "config-03").await, card_of(&browser, "config-09").await);
    scroll_to(&browser, &left).await;
    browser.eval(&format!("document.querySelector('.tree a[href$=\"{visited}\"]').click()")).await;
    is_at_top(&browser, &visited).await;
    browser.fill("#search", "config-01").await;
    browser.counts(".card", 1).await;
    browser.eval("history.back()").await;
    browser.counts(".card", 15).await;
    is_at_top(&browser, &left).await;
    browser.finish().await;
}

#[tokio::test]
async fn a_fold_opens_in_the_layout_of_the_link_and_a_reload_returns_to_its_line() {
    let team = Team::new().await;
    team.upload("prod", long_objects(1)).await;
    let browser = team.browser("reader", &format!("{PULL}?view=split")).await;
    browser.click("a.fold").await;
    browser.sees(".diff.split .l", "key599").await;

    let line = format!("{}-R300", card_of(&browser, "config-00").await);
    scroll_to(&browser, &line).await;
    reload(&browser).await;
    is_at_top(&browser, &format!(".split {line}")).await;

    browser.devtools("Emulation.setScriptExecutionDisabled", json!({"value": true})).await;
    browser.go(&format!("{PULL}?view=split&kind=ConfigMap")).await;
    browser.click("a.fold").await;
    browser.sees("h1", "config-00").await;
    browser.sees(".diff.split .l", "key599").await;
    browser.finish().await;
}

#[tokio::test]
async fn a_typed_reason_stays_until_it_is_saved_or_its_writer_signs_out() {
    const REASON: &str = "Tonight, <b>with</b> traffic drained";
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let browser = team.browser("writer", PULL).await;
    browser.fill(REASON_FIELD, REASON).await;
    browser.click(".layouts a:last-child").await;
    browser.counts(".diff.split", 3).await;
    field_holds(&browser, REASON_FIELD, REASON).await;
    reload(&browser).await;
    field_holds(&browser, REASON_FIELD, REASON).await;

    browser.fill(".card:last-child input[name=reason]", "Another\u{e007}").await;
    browser.sees(".finding.acknowledged q", "Another").await;
    field_holds(&browser, REASON_FIELD, REASON).await;
    assert_eq!(browser.eval("[Object.values(sessionStorage), localStorage.length]").await, json!([[REASON], 0]));

    browser.click(".account button").await;
    browser.sees("h1", "Sign in").await;
    assert_eq!(browser.eval("sessionStorage.length").await, 0);
    browser.finish().await;
}

#[tokio::test]
async fn back_returns_from_a_rule_to_the_review_of_a_dropped_plan() {
    let team = Team::new().await;
    let browser = team.browser("reader", "/try").await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, inflated_plan(50)).unwrap();
    browser.fill("#plan-file", file.path().to_str().unwrap()).await;
    browser.sees("h1", "Your plan").await;
    browser.eval("document.querySelector('.page-numbers [name=page]').value = 2").await;
    browser.click(".page-numbers button").await;
    browser.sees(".count", "from number 21").await;

    let link = "#cards .finding a[href^=\"/rules#\"]";
    let rule = browser.eval(&format!("document.querySelector('{link}').hash")).await;
    let rule = format!("{}:target", rule.as_str().unwrap());
    browser.click(link).await;
    for _ in 0..2 {
        in_sight(&browser, &rule).await;
        assert_eq!(browser.texts("h1, .top [aria-current]").await, ["Rules", "Rules"]);
        browser.eval("history.back()").await;
        browser.sees(".count", "from number 21").await;
        in_sight(&browser, link).await;
        browser.eval("history.forward()").await;
    }
    in_sight(&browser, &rule).await;
    browser.eval("history.back()").await;
    browser.click("#effect [value=fails]").await;
    browser.sees(".count", "Clear the filters").await;
    assert_eq!(browser.eval("sessionStorage.length + localStorage.length").await, 0);
    browser.finish().await;
}

#[tokio::test]
async fn a_failure_is_told_in_plain_words_until_it_is_dismissed_or_mended() {
    let team = Team::new().await;
    team.upload("prod", numbered_objects(25, "new")).await;
    let browser = team.browser("reader", PULL).await;
    browser.devtools("Network.enable", json!({})).await;
    let set_offline = async |is_offline: bool| {
        let network = json!({"offline": is_offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1});
        browser.devtools("Network.emulateNetworkConditions", network).await;
    };
    set_offline(true).await;
    browser.click(".viewed").await;
    browser.sees("#failure", "kubeplan cannot be reached").await;
    for scheme in ["light", "dark"] {
        browser.set_viewport(1360, scheme).await;
        assert_eq!(browser.violations().await, [""; 0]);
    }
    browser.click("#failure button").await;
    browser.counts("#failure[hidden]", 1).await;

    browser.click(MORE).await;
    browser.sees("#failure", "kubeplan cannot be reached").await;
    set_offline(false).await;
    browser.eval(&format!("document.querySelector('{MORE}').click()")).await;
    browser.counts(".card", 25).await;
    browser.counts("#failure[hidden]", 1).await;
    browser.finish().await;
}
