//! Creating and revoking API tokens on a repository's settings page.

use kubeplan_testkit::scenario;
use serde_json::json;

use crate::support::{PULL, REPOSITORY, Team, assert_has, between};

#[tokio::test]
async fn an_admin_makes_a_token_that_is_shown_once_and_revokes_it() {
    let team = Team::new().await;
    let browser = team.browser("owner", REPOSITORY).await;
    browser.click(".tabs a[href$=settings]").await;
    browser.fill("#name", "<i>Jenkins</i>\u{e007}").await;
    browser.sees("#tokens", "<i>Jenkins</i>").await;
    let secret = browser.texts("#fresh pre").await.remove(0);
    let ci = team.server.with_token(&secret);
    let plan = ci.upload_to(&team.pull, "prod", scenario("routine-release")).await.expect(201).field("id");
    ci.get(&format!("/api/v1/plans/{plan}")).await.expect(404);

    browser.eval("location.reload()").await;
    browser.sees("#tokens", "Last used just now").await;
    browser.counts("#tokens .row", 1).await;
    assert!(!browser.texts("body").await[0].contains(&secret));
    assert!(!team.server.database.dump().await.contains(&secret));

    browser.click("#tokens button").await;
    browser.confirm().await;
    browser.sees("#tokens", "has no token").await;
    ci.upload_to(&team.pull, "prod", scenario("no-changes")).await.expect(401);
    browser.finish().await;
}

#[tokio::test]
async fn a_form_that_is_sent_twice_makes_one_token_and_a_long_name_fits_a_phone() {
    let team = Team::new().await;
    let settings = format!("{REPOSITORY}/settings");
    let browser = team.browser("owner", &settings).await;
    browser.set_viewport(375, "light").await;
    browser.fill("#name", &"W".repeat(100)).await;
    let key = browser.eval("document.querySelector('[name=key]').value").await;

    // The lock holds the first answer back, as a slow link would.
    let mut slow = team.server.database.connect().await;
    sqlx::raw_sql("begin; lock table api_tokens").execute(&mut slow).await.unwrap();
    let double_click = "(button => (setTimeout(() => button.click(), 100), setTimeout(() => button.click(), 600)))";
    browser.eval(&format!("{double_click}(document.querySelector('.fields button'))")).await;
    tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
    drop(slow);
    browser.sees("#fresh", "Copy the token").await;
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth").await, true);
    browser.finish().await;

    // As a browser without scripts would.
    let again = [("name", "again"), ("days", "0"), ("read", "true"), ("key", key.as_str().unwrap())];
    assert_has(&team.sign_in("owner").await.submit(&settings, &again).await.expect(409).text, "was sent twice");
    assert_eq!(team.server.database.count("api_tokens").await, 1);
}

#[tokio::test]
async fn only_a_repositorys_own_admins_touch_its_tokens() {
    let team = Team::new().await;
    team.github.add_repository("acme/other").grant("writer", "admin");
    team.server.wait_until_idle().await;
    let (owner, writer) = (team.sign_in("owner").await, team.sign_in("writer").await);
    let (settings, form) = (format!("{REPOSITORY}/settings"), [("name", "reports"), ("days", "0"), ("read", "true")]);

    let refused = owner.submit(&settings, &form[..2]).await.expect(422).text;
    assert_has(&refused, "at least one scope");
    assert_has(&refused, r#"value="reports""#);
    let page = owner.submit(&settings, &form).await.expect(201).text;
    assert_has(&page, "Never expires");
    let revocation = format!("settings/tokens/{}/revocation", between(&page, "/tokens/", "/revocation")[0]);

    assert!(!writer.page(REPOSITORY).await.contains(&settings));
    writer.get(&settings).await.expect(403);
    writer.submit(&settings, &form).await.expect(403);
    writer.submit(&format!("{REPOSITORY}/{revocation}"), &[]).await.expect(403);
    writer.submit(&format!("/repos/acme/other/{revocation}"), &[]).await.expect(404);
    assert_eq!(team.server.database.count("api_tokens").await, 1);
}

#[tokio::test]
async fn a_shared_token_says_so_and_its_button_does_what_it_says() {
    let team = Team::new().await;
    let other = team.github.add_repository("acme/other");
    other.grant("writer", "admin");
    team.repository.grant("writer", "admin");
    team.server.wait_until_idle().await;
    let settings = format!("{REPOSITORY}/settings");
    for (login, promise, status_elsewhere) in
        [("writer", "in its other repositories too", 401), ("owner", "keeps working", 201)]
    {
        let asked = json!({"name": "ci", "repositories": ["acme/infra", "acme/other"], "scopes": ["upload"]});
        let ci = team.server.with_token(&team.server.post("/api/v1/tokens", asked.to_string()).await.field("secret"));
        let admin = team.sign_in(login).await;
        let page = admin.page(&settings).await;
        assert_has(&page, "Shared with 1 other repository");
        assert_has(&page, promise);
        let id = between(&page, "/tokens/", "/revocation")[0];
        admin.submit(&format!("{settings}/tokens/{id}/revocation"), &[]).await.expect(303);
        assert_ne!(ci.upload_to(&team.pull, "prod", scenario("no-changes")).await.status, 201);
        ci.upload("acme/other", "branch=main&commit=abc1234", scenario("no-changes")).await.expect(status_elsewhere);
    }
}

#[tokio::test]
async fn an_admin_deletes_a_plan_a_pull_request_and_the_repository_and_nobody_else_can() {
    let team = Team::new().await;
    team.upload("dev", scenario("routine-release")).await;
    let plan = team.upload("prod", scenario("selector-three-ways")).await;
    let writer = team.sign_in("writer").await;
    for page in [&plan, PULL, REPOSITORY] {
        assert!(!writer.page(page).await.contains("/deletion"));
        writer.submit(&format!("{page}/deletion"), &[]).await.expect(403);
    }

    let browser = team.browser("owner", &plan).await;
    let delete = async || {
        browser.click(".deletion summary").await;
        browser.click(".deletion button").await;
    };
    delete().await;
    browser.sees(".notice", "No plan yet for").await;
    assert_eq!(team.server.database.count("plans").await, 1);
    delete().await;
    browser.click(".tabs a[href$=settings]").await;
    assert_eq!(team.server.database.count("plans").await, 0);
    browser.sees(".deletion", "Delete this repository").await;
    team.server.wait_until_idle().await;
    delete().await;
    browser.until("location.pathname == '/repos'").await;
    assert_eq!(team.server.database.count("repositories where holds_name").await, 0);
    browser.finish().await;
}
