//! Who can sign in to the dashboard, and which pages they can reach.

use std::time::Duration;

use futures_util::future::join_all;
use kubeplan_testkit::github::Fault;
use kubeplan_testkit::{ADMIN_TOKEN, Sendable, TestServer, eventually, scenario};
use reqwest::Method;

use crate::support::{PULL, REPOSITORY, Team, acknowledgement_forms, assert_has, between, set_cookie};

#[tokio::test]
async fn another_repositorys_data_is_a_404_on_every_route() {
    let team = Team::new().await;
    let plan = team.upload("prod", scenario("selector-three-ways")).await;
    // Being public on GitHub opens nothing here.
    team.repository.set_private(false);
    team.github.add_repository("acme/other").grant("stranger", "admin");
    team.server.wait_until_idle().await;
    let (writer, stranger) = (team.sign_in("writer").await, team.sign_in("stranger").await);

    let page = writer.page(PULL).await;
    let change = between(&page, &format!("{REPOSITORY}/objects/"), "\"")[0];
    let mut pages: Vec<String> = ["", "/objects", "/acknowledgements"].map(|rest| format!("{REPOSITORY}{rest}")).into();
    pages.extend(["", "/pushes", "/compare"].map(|rest| format!("{PULL}{rest}")));
    pages.extend([format!("{REPOSITORY}/objects/{change}"), format!("{plan}/changes/{change}"), plan.clone()]);
    pages.extend([
        "/repos/ACME/Infra".into(),
        "/%72epos/%61cme/infra".into(),
        format!("/api/v1{plan}"),
        format!("/api/v1{plan}/markdown"),
    ]);
    for path in &pages {
        writer.get(path).await.expect(200);
        let refused = stranger.get(path).await.expect(404);
        assert!(!refused.text.contains("shop-selector"), "{path}");
        team.server.anonymous().get(path).await.expect(401);
    }
    for form in [acknowledgement_forms(&page)[0], &format!("{plan}/changes/{change}/viewed")] {
        stranger.submit(form, &[("reason", "fine"), ("viewed", "true")]).await.expect(404);
    }
    // The check comes before routing, and tells a hidden repository from an absent one by nothing.
    for (hidden, absent) in
        [(REPOSITORY, "/repos/acme/absent"), ("/api/v1/repos/acme/infra/to-come", "/api/v1/repos/acme/absent/to-come")]
    {
        assert_eq!(stranger.get(hidden).await.text, stranger.get(absent).await.text);
    }
    for listing in ["/", "/repos", "/?repo=acme/infra", "/?show=merged"] {
        assert!(!stranger.page(listing).await.contains("/repos/acme/infra"), "{listing}");
    }
}

#[tokio::test]
async fn signing_in_is_tied_to_the_browser_that_began_it() {
    let team = Team::new().await;
    let (attempt, callback) = team.begin_sign_in("writer", "/rules?x=1").await;
    let (other_attempt, _) = team.begin_sign_in("reader", "/").await;
    for cookie in ["unrelated=1", &other_attempt] {
        let refused = team.visitor(cookie).get(&callback).await.expect(401);
        assert_eq!(set_cookie(&refused, "kubeplan_session"), None);
    }

    let answer = team.visitor(&attempt).get(&callback).await.expect(303);
    assert_eq!(answer.header("location"), "/rules?x=1");
    let cookie = set_cookie(&answer, "kubeplan_session").unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    assert_has(&team.visitor(&attempt).get(&callback).await.expect(401).text, "GitHub did not sign you in");

    let stored = team.server.database.dump().await;
    for secret in ["ghu_", "ghr_", between(cookie, "=", ";")[0]] {
        assert!(!stored.contains(secret), "{secret} is stored in clear");
    }
    let (attempt, callback) = team.begin_sign_in("writer", "//elsewhere.invalid").await;
    assert_eq!(team.visitor(&attempt).get(&callback).await.header("location"), "/");
}

#[tokio::test]
async fn without_an_app_the_admin_token_signs_in() {
    let server = TestServer::builder().flags(["--public-url=https://kubeplan.invalid"]).start().await;
    let form = server.anonymous().get("/rules").await.expect(401);
    assert!(!form.text.contains("Sign in with GitHub"));
    assert_has(&form.text, r#"name="next" value="/rules""#);
    let policy = form.header("content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");

    let sign_in = |token| {
        server.anonymous().request(Method::POST, "/login").form(&[("token", token), ("next", "/rules")]).answer()
    };
    assert_eq!(set_cookie(&sign_in("wrong").await.expect(401), "kubeplan_session"), None);
    let answer = sign_in(ADMIN_TOKEN).await.expect(303);
    assert_eq!(answer.header("location"), "/rules");
    assert_has(set_cookie(&answer, "kubeplan_session").unwrap(), "Secure");
    assert_has(&server.get("/").await.expect(200).text, "kubeplan upload tfplan --server https://kubeplan.invalid");

    let session = set_cookie(&answer, "kubeplan_session").unwrap().split(';').next().unwrap();
    let visit = |server: &TestServer| server.anonymous().request(Method::GET, "/").header("cookie", session).answer();
    visit(&server).await.expect(200);
    let rotated = TestServer::builder().database(&server.database).flags(["--admin-token=the-next-admin-token"]);
    visit(&rotated.start().await).await.expect(401);
}

#[tokio::test]
async fn acknowledging_takes_write_access_and_a_page_of_our_own() {
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let (writer, reader) = (team.sign_in("writer").await, team.sign_in("reader").await);
    let page = writer.page(PULL).await;
    let (action, form) = (acknowledgement_forms(&page)[0], [("reason", "in the maintenance window")]);

    assert!(acknowledgement_forms(&reader.page(PULL).await).is_empty());
    reader.submit(action, &form).await.expect(403);
    for (header, value) in [
        ("origin", "https://elsewhere.invalid"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
        ("accept", "*/*"),
    ] {
        writer.request(Method::POST, action).header(header, value).form(&form).answer().await.expect(403);
    }
    writer.submit(action, &[("reason", " ")]).await.expect(422);
    writer.get("/setup").await.expect(403);
    assert_eq!(team.server.database.count("acknowledgements").await, 0);

    writer.submit(action, &form).await.expect(303);
    assert_eq!(team.server.database.count("acknowledgements where user_login = 'writer'").await, 1);
}

#[tokio::test]
async fn access_follows_github() {
    let team = Team::trusting_access_for(Duration::ZERO).await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let writer = team.sign_in("writer").await;

    // A refresh token works once, however many requests find the access token expired.
    team.github.expire_tokens();
    let (first, second, third) = tokio::join!(writer.page(PULL), writer.page(PULL), writer.page(PULL));
    assert!([first, second, third].iter().all(|page| !acknowledgement_forms(page).is_empty()));

    team.repository.grant("writer", "read");
    assert!(acknowledgement_forms(&writer.page(PULL).await).is_empty());

    team.github.set_down(true);
    assert!(!writer.get(PULL).await.expect(503).header("retry-after").is_empty());
    team.github.set_down(false);
    writer.get(PULL).await.expect(200);

    team.repository.revoke("writer");
    writer.get(PULL).await.expect(404);
}

#[tokio::test]
async fn access_is_checked_again_in_the_background() {
    let team = Team::new().await;
    team.upload("prod", scenario("routine-release")).await;
    let reader = team.sign_in("reader").await;
    team.repository.revoke("reader");
    team.server.database.execute("update sessions set checked_at = now() - interval '61 seconds'").await;
    eventually("the access to end", async || (reader.get(PULL).await.status == 404).then_some(())).await;
}

#[tokio::test]
async fn checks_of_access_that_github_leaves_hanging_hold_no_connection() {
    const PEOPLE: usize = 30;
    let team = Team::new().await;
    let mut people = Vec::new();
    for _ in 0..PEOPLE {
        people.push(team.sign_in("reader").await);
    }
    team.server.database.execute("update sessions set checked_at = now() - interval '61 seconds'").await;
    (0..PEOPLE)
        .for_each(|_| team.github.fail_next("GET", "/user/installations", Fault::Late(Duration::from_secs(3600))));
    join_all(people.iter().map(|person| person.page("/rules"))).await;
    eventually("every check to hang", async || team.github.has_met_planned_faults().then_some(())).await;
    let holding = "pg_stat_activity where datname = current_database() and state = 'idle in transaction'";
    // A job's short transaction can show for a moment. One that waited for GitHub would stay for an hour.
    eventually("no transaction to be open", async || (team.server.database.count(holding).await == 0).then_some(()))
        .await;
    team.upload("prod", scenario("routine-release")).await;
}

#[tokio::test]
async fn a_long_list_of_repositories_is_read_again_only_when_it_has_changed() {
    let team = Team::new().await;
    team.github.hold_webhooks();
    let many: Vec<_> = (0..250).map(|number| team.github.add_repository(&format!("acme/service-{number}"))).collect();
    many.iter().for_each(|repository| repository.grant("writer", "write"));
    team.github.release_webhooks(|held| held.truncate(1));
    let last = many[249].open_pull("author", &["main.tf"]);
    team.upload_to(&last, "prod", scenario("selector-three-ways")).await;
    let (writer, pull) = (team.sign_in("writer").await, "/repos/acme/service-249/pulls/1");
    let pages_read_after = async |minutes: u32| {
        let earlier = format!("- interval '{minutes} minutes'");
        let aging = format!("update sessions set checked_at = checked_at {earlier}, listed_at = listed_at {earlier}");
        team.server.database.execute(&aging).await;
        let before = team.github.count_calls("GET", "/repositories");
        writer.page("/rules").await;
        team.github.count_calls("GET", "/repositories") - before
    };
    assert_eq!(pages_read_after(6).await, 1);

    // A role on a later page has changed unseen, so GitHub is asked before it is used.
    let page = writer.page(pull).await;
    many[249].grant("writer", "read");
    writer.submit(acknowledgement_forms(&page)[0], &[("reason", "agreed")]).await.expect(403);
    assert_eq!(pages_read_after(10).await, 3);

    many[249].revoke("writer");
    assert_eq!(pages_read_after(6).await, 3);
    writer.get(pull).await.expect(404);
}

#[tokio::test]
async fn a_stranger_who_signs_in_cannot_have_a_plan_reviewed() {
    let team = Team::new().await;
    for (login, status) in [("stranger", 403), ("reader", 200)] {
        let person = team.sign_in(login).await;
        for path in ["/try", "/api/v1/review"] {
            let request = person.request(Method::POST, path).header("sec-fetch-site", "same-origin");
            request.body(scenario("routine-release")).answer().await.expect(status);
        }
    }
}

#[tokio::test]
async fn a_session_ends_with_the_authorisation_or_by_signing_out() {
    let team = Team::new().await;
    let (writer, reader, owner) =
        (team.sign_in("writer").await, team.sign_in("reader").await, team.sign_in("owner").await);
    team.github.revoke_authorization("writer");
    team.server.wait_until_idle().await;
    assert_has(&writer.get("/").await.expect(401).text, "Your session has ended");

    reader.get("/").await.expect(200);
    reader.submit("/logout", &[]).await.expect(303);
    reader.get("/").await.expect(401);

    // With the webhook lost, the next check finds out.
    team.github.point_app_at(team.github.url());
    team.github.revoke_authorization("owner");
    team.server.database.execute("update sessions set checked_at = now() - interval '1 hour'").await;
    owner.get("/").await.expect(401);
    assert_eq!(team.server.database.count("sessions").await, 0);
}
