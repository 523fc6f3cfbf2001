//! Signing in leads back to where the reader was, with what they had typed.

use kubeplan_testkit::{ADMIN_TOKEN, Browser, inflated_plan, scenario};
use serde_json::json;

use crate::support::{MORE, PULL, REASON_FIELD, Team, field_holds, in_sight, numbered_objects};

async fn end_sessions(team: &Team) {
    team.server.database.execute("delete from sessions").await;
}

#[tokio::test]
async fn a_link_to_a_finding_leads_there_through_either_way_of_signing_in() {
    let team = Team::new().await;
    team.upload("prod", inflated_plan(50)).await;
    let browser = team.browser("reader", &format!("{PULL}?page=2")).await;
    let id = browser.eval("[...document.querySelectorAll('#cards .finding')].at(-1).id").await;
    let finding = format!("#{}", id.as_str().unwrap());

    // From another name of the server than its public URL has.
    end_sessions(&team).await;
    browser.go(&format!("{}{PULL}{finding}", team.server.url.replace("127.0.0.1", "localhost"))).await;
    browser.click("#github").await;
    in_sight(&browser, &format!("{finding}:target")).await;

    end_sessions(&team).await;
    browser.go(&format!("{PULL}{finding}")).await;
    browser.click(".sign-in summary").await;
    browser.fill("#token", "wrong\u{e007}").await;
    browser.sees("[role=alert]", "That is not the admin token").await;
    browser.sees("label", "Admin token").await;
    browser.fill("#token", &format!("{ADMIN_TOKEN}\u{e007}")).await;
    in_sight(&browser, &format!("{finding}:target")).await;
    browser.finish().await;
}

#[tokio::test]
async fn a_reason_that_is_sent_after_the_session_has_ended_is_kept() {
    const REASON: &str = "Tonight, <b>with</b> traffic drained";
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let browser = team.browser("writer", PULL).await;
    let send_late = async |browser: &Browser| {
        end_sessions(&team).await;
        browser.fill(REASON_FIELD, &format!("{REASON}\u{e007}")).await;
        browser.sees(".sign-in .snippet", REASON).await;
    };
    send_late(&browser).await;
    assert_eq!(browser.violations().await, [""; 0]);
    browser.click("#github").await;
    in_sight(&browser, ".finding:target").await;
    field_holds(&browser, ".finding:target [name=reason]", REASON).await;

    browser.devtools("Emulation.setScriptExecutionDisabled", json!({"value": true})).await;
    browser.go(PULL).await;
    send_late(&browser).await;
    browser.click("#github").await;
    in_sight(&browser, ".finding:target").await;
    assert_eq!(team.server.database.count("acknowledgements").await, 0);
    browser.finish().await;
}

#[tokio::test]
async fn a_search_a_list_and_a_form_go_on_after_the_session_has_ended() {
    let team = Team::new().await;
    team.upload("prod", numbered_objects(25, "new")).await;
    let browser = team.browser("owner", "/").await;
    end_sessions(&team).await;
    browser.fill("#search", "1").await;
    browser.click("#github").await;
    field_holds(&browser, "#search", "1").await;

    browser.go(PULL).await;
    end_sessions(&team).await;
    browser.click(MORE).await;
    browser.click("#github").await;
    browser.until("scrollY > 2000").await;
    in_sight(&browser, ":target").await;

    browser.go("/repos/acme/infra/settings").await;
    end_sessions(&team).await;
    browser.fill("#name", "Jenkins\u{e007}").await;
    browser.click("#github").await;
    browser.sees("#tokens", "has no token").await;
    browser.finish().await;
}

#[tokio::test]
async fn the_wrong_account_is_named_and_can_be_changed_without_losing_the_link() {
    let team = Team::new().await;
    team.upload("prod", scenario("routine-release")).await;
    let browser = Browser::start(&team.server.url).await;
    team.github.sign_in_as("stranger");
    browser.go(&format!("{PULL}?view=split#cards")).await;
    browser.click("#github").await;
    browser.sees("#wrong-account", "You are signed in as stranger").await;
    browser.click("#wrong-account button").await;
    team.github.sign_in_as("reader");
    browser.click("#github").await;
    browser.sees(".account", "reader").await;
    assert!(browser.url().await.ends_with(&format!("{PULL}?view=split#cards")));
    browser.finish().await;
}
