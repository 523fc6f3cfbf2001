//! A reader who goes on to the end of a long review sees every object, and all of one set of plans.

use kubeplan_testkit::inflated_plan;

use crate::support::{MORE, PULL, Team, numbered_objects};

fn objects(value: &str) -> Vec<u8> {
    numbered_objects(45, value)
}

#[tokio::test]
async fn marking_objects_as_viewed_makes_the_list_skip_none() {
    let team = Team::new().await;
    let plan = inflated_plan(50);
    let total = kubeplan_engine::review(&plan, &Default::default()).unwrap().changes.len();
    assert!(total > 60);
    team.upload("prod", plan).await;
    let browser = team.browser("reader", &format!("{PULL}?unviewed=1")).await;
    for shown in (20..total).step_by(20) {
        browser.counts("#cards > .card", shown).await;
        browser.eval("document.querySelectorAll('.viewed[aria-pressed=false]').forEach((mark) => mark.click())").await;
        browser.counts(".viewed[aria-pressed=true]", shown).await;
        browser.sees(MORE, &format!("({} left)", total - shown)).await;
        browser.click(MORE).await;
    }
    browser.counts("#cards > .card", total).await;
    browser.counts(MORE, 0).await;
    browser.finish().await;
}

#[tokio::test]
async fn the_rest_is_of_the_plans_that_the_reader_began_with_and_a_notice_tells_of_the_new_ones() {
    let team = Team::new().await;
    team.upload("prod", objects("first")).await;
    let browser = team.browser("reader", PULL).await;
    for (is_pushed, old, new, notice) in
        [(true, "first", "second", "earlier push"), (false, "second", "third", "A newer plan")]
    {
        browser.go(PULL).await;
        if is_pushed {
            team.push().await;
        }
        team.upload("prod", objects(new)).await;
        for shown in [40, 45] {
            browser.click(MORE).await;
            browser.counts("#cards > .card", shown).await;
        }
        let cards = browser.texts("#cards > .card").await;
        assert!(cards.iter().all(|card| card.contains(old) && !card.contains(new)), "{cards:#?}");
        browser.sees("#outdated", notice).await;
        browser.sees("#cards > .notice", notice).await;
        browser.counts("#check", 0).await;
    }
    browser.finish().await;
}
