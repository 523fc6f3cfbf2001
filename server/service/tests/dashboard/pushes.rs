//! History in a browser, where plans come late, fail, leave resources out or are not needed.

use kubeplan_testkit::{Answer, Browser, Sendable, TestServer, scenario};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{PULL, REPOSITORY, Team, between, setting};

const API: &str = "/api/v1/repos/acme/infra";

pub fn edited(plan: &[u8], edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut plan = serde_json::from_slice(plan).unwrap();
    edit(&mut plan);
    plan.to_string().into_bytes()
}

pub fn errored(plan: &[u8]) -> Vec<u8> {
    edited(plan, |plan| plan["errored"] = true.into())
}

pub fn partial(plan: &[u8]) -> Vec<u8> {
    edited(plan, |plan| plan["complete"] = false.into())
}

/// Five dangers, of which three get new ids with each tag.
pub fn dangerous(tag: &str) -> Vec<u8> {
    edited(&scenario("selector-three-ways"), |plan| {
        for resource in plan["resource_changes"].as_array_mut().unwrap() {
            let after = &mut resource["change"]["after"];
            *after = after.to_string().replace(":1.0.0", &format!(":1.0.{tag}")).parse().unwrap();
        }
    })
}

fn deleting(plan: &mut Value, address: &str) {
    let resources = plan["resource_changes"].as_array_mut().unwrap().iter_mut();
    for resource in resources.filter(|resource| resource["address"].as_str().unwrap().starts_with(address)) {
        let change = &mut resource["change"];
        *change = json!({"actions": ["delete"], "before": change["before"], "after": null});
    }
}

async fn send(server: &TestServer, query: &str, plan: Vec<u8>) {
    server.upload("acme/infra", query, plan).await.expect(201);
    server.wait_until_idle().await;
}

async fn put(server: &TestServer, path: &str, body: Value) -> Answer {
    server.request(Method::PUT, &format!("{API}{path}")).json(&body).answer().await
}

async fn announce(team: &Team, stacks: Value) {
    team.server.announce("acme/infra", &team.pull.head(), stacks).await.expect(200);
    team.server.wait_until_idle().await;
}

async fn admin_browser(server: &TestServer) -> Browser {
    let browser = Browser::start(&server.url).await;
    browser.go(&server.sign_in_link().await).await;
    browser
}

/// Goes to the history of the only object that has these words.
async fn open_object(browser: &Browser, words: &str) {
    browser.go(&format!("{REPOSITORY}/objects?q={words}")).await;
    browser.counts(".row-title", 1).await;
    browser.click(".row-title").await;
    browser.sees(".heading", "Every pull request").await;
}

async fn lacks(browser: &Browser, words: &str) {
    let text = browser.until("document.querySelector('main').innerText").await;
    assert!(!text.as_str().unwrap().contains(words), "`{words}` is in {text}");
}

#[tokio::test]
async fn an_objects_history_agrees_with_the_review_after_a_late_plan_and_a_force_push() {
    let team = Team::new().await;
    let first = team.pull.head();
    team.push().await;
    team.upload("prod", setting(&[("shared", "second"), ("new", "x")])).await;
    send(&team.server, &format!("pull=1&commit={first}&stack=prod"), setting(&[("shared", "first")])).await;
    let browser = team.browser("reader", PULL).await;
    open_object(&browser, "shop/shared").await;
    browser.sees("ins", "second").await;
    open_object(&browser, "shop/new").await;
    lacks(&browser, "dropped").await;

    team.pull.force_push_back_to(&first);
    team.server.wait_until_idle().await;
    open_object(&browser, "shop/new").await;
    browser.sees(".timeline", "A later plan dropped this change").await;
    open_object(&browser, "shop/shared").await;
    browser.sees("ins", "first").await;
    lacks(&browser, "dropped").await;
    browser.finish().await;
}

#[tokio::test]
async fn a_change_overlaps_while_its_stack_is_awaited_and_is_dropped_once_the_stack_is_not_needed() {
    let team = Team::new().await;
    let other = team.repository.open_pull("writer", &["x.tf"]);
    team.upload_to(&other, "staging", setting(&[("doomed", "x")])).await;
    team.upload("staging", edited(&setting(&[("doomed", "x")]), |plan| deleting(plan, ""))).await;
    team.push().await;
    let browser = team.browser("reader", &format!("{REPOSITORY}/pulls/2")).await;
    browser.sees(".notice", "also changes 1 of these objects").await;
    open_object(&browser, "doomed").await;
    browser.sees(".timeline", "Not confirmed: the stack has no plan in the last push").await;

    team.upload("prod", setting(&[("kept", "x")])).await;
    browser.go(&format!("{REPOSITORY}/pulls/2")).await;
    lacks(&browser, "also changes").await;
    team.pull.merge();
    team.server.wait_until_idle().await;
    open_object(&browser, "doomed").await;
    browser.sees(".timeline > li:last-child .meta", "Merged").await;
    browser.sees(".timeline > li:last-child .meta", "A later plan dropped this change").await;
    browser.finish().await;
}

#[tokio::test]
async fn the_chart_counts_a_danger_once_until_a_branch_is_rid_of_it() {
    let server = TestServer::start().await;
    let dangers = async || server.get(&format!("{API}/activity?days=2")).await.expect(200).json()["days"].take();
    let total =
        async || dangers().await.as_array().unwrap().iter().map(|day| day["dangers"].as_u64().unwrap()).sum::<u64>();
    for tag in ["1", "2", "3"] {
        send(&server, &format!("pull=1&commit=000000{tag}"), dangerous(tag)).await;
    }
    assert_eq!(total().await, 5);
    let browser = admin_browser(&server).await;
    browser.go(REPOSITORY).await;
    browser.sees(".panels", "5 dangers").await;

    let on_main = |day: u8| format!("branch=main&commit=aaaaaa{day}&committed_at=2020-01-0{day}T00:00:00Z");
    for (day, plan) in [(2, dangerous("1")), (3, scenario("errored-plan")), (4, dangerous("1"))] {
        send(&server, &on_main(day), plan).await;
    }
    browser.go(REPOSITORY).await;
    browser.sees(".panels", "10 dangers").await;

    // A late plan takes its findings from a day that was already counted.
    server.database.execute("update plans set created_at = created_at - interval '1 day'").await;
    assert_eq!(total().await, 10);
    send(&server, &on_main(1), dangerous("1")).await;
    assert_eq!(total().await, 10);
    send(&server, &on_main(5), scenario("no-changes")).await;
    send(&server, &on_main(6), dangerous("1")).await;
    assert_eq!(total().await, 15);
    browser.finish().await;
}

#[tokio::test]
async fn a_stack_shows_the_state_of_the_newest_commit_of_main() {
    let server = TestServer::start().await;
    let on_main = |day: u8| format!("branch=main&committed_at=2020-01-0{day}T00:00:00+02:00");
    let prod = |day: u8| format!("{}&commit=aaaaaa{day}&stack=prod", on_main(day));
    send(&server, &prod(2), scenario("hpa-replicas")).await;
    send(&server, &prod(1), scenario("no-changes")).await;
    send(&server, "branch=topic&commit=bbbbbbb&stack=prod", scenario("no-changes")).await;
    let browser = admin_browser(&server).await;
    let sees = async |words: &str| {
        browser.go(REPOSITORY).await;
        browser.sees(".row", words).await;
    };
    sees("1 drifted").await;
    lacks(&browser, "Up to date").await;

    send(&server, &prod(3), scenario("no-changes")).await;
    server.database.execute("update plans set created_at = created_at - interval '9 days'").await;
    sees("planned 9 days ago").await;
    server.upload("acme/infra", &prod(3), scenario("no-changes")).await.expect(200);
    sees("planned just now").await;
    sees("Up to date").await;

    let stacks = format!("/commits/aaaaaa4/stacks?{}", on_main(4));
    put(&server, &stacks, json!({"expected": ["prod"]})).await.expect(200);
    sees("Waiting for a plan").await;
    put(&server, &stacks, json!({"failed": ["prod", "dns"]})).await.expect(200);
    sees("It failed to plan on main at aaaaaa4").await;
    assert_eq!(browser.texts(".row .badge.danger").await, ["The plan failed"; 2]);
    let listed = server.get(&format!("{API}/stacks")).await.expect(200).json()["items"][0].take();
    assert_eq!(json!([listed["state"], listed["unplanned_commit"]]), json!(["failed", "aaaaaa4"]));

    send(&server, &prod(5), scenario("no-changes")).await;
    sees("Up to date").await;
    lacks(&browser, "failed").await;
    server.upload("acme/infra", "branch=main&commit=aaaaaa6&committed_at=today", "{}").await.expect(400);
    browser.finish().await;
}

#[tokio::test]
async fn retention_keeps_a_failure_that_is_newer_than_the_stacks_last_plan() {
    let server = TestServer::start().await;
    for commit in ["aaaaaa1", "aaaaaa2"] {
        send(&server, &format!("branch=main&commit={commit}&stack=prod"), scenario("no-changes")).await;
    }
    put(&server, "/commits/aaaaaa3/stacks?branch=main", json!({"failed": ["prod"]})).await.expect(200);
    let age = "update plans set created_at = created_at - interval '9 days', pushed_at = pushed_at - interval '9 days';
               update branch_pushes set pushed_at = pushed_at - interval '9 days';
               update announcements set created_at = created_at - interval '9 days'";
    server.database.execute(age).await;
    let server = server.stop().await.flags(["--retention-days=7"]).start().await;
    server.wait_until_idle().await;
    assert_eq!((server.database.count("plans").await, server.database.count("branch_pushes").await), (1, 2));
    assert_eq!(server.get(&format!("{API}/stacks")).await.expect(200).json()["items"][0]["state"], "failed");
}

#[tokio::test]
async fn compare_pushes_and_the_inbox_name_a_stack_that_is_awaited_or_has_failed() {
    let team = Team::new().await;
    team.upload("prod", setting(&[("same", "x")])).await;
    team.push().await;
    team.upload("prod", setting(&[("same", "x")])).await;
    let browser = team.browser("reader", PULL).await;
    for (said, words, badge) in
        [("expected", "has no plan", "1 stack awaited"), ("failed", "failed to plan", "1 stack failed to plan")]
    {
        announce(&team, json!({said: ["staging"]})).await;
        browser.go(&format!("{PULL}/compare")).await;
        browser.sees(".notice", words).await;
        browser.sees(".verdict", "No difference so far").await;
        browser.go(&format!("{PULL}/pushes")).await;
        assert_eq!(browser.texts(".timeline .badge").await, [badge, "No warnings"]);
        browser.sees(".chip", &format!("staging {words}")).await;
        browser.go("/?verdict=ok").await;
        browser.sees(".empty", "No pull request matches").await;
    }

    team.upload("prod", scenario("data-source-secret")).await;
    browser.go("/?verdict=danger").await;
    browser.sees(".row .badge.danger", "Check fails: 1 stack failed to plan").await;
    let pushes = team.server.get(&format!("{API}/pulls/1/pushes")).await.expect(200).json();
    assert_eq!(pushes["items"][0]["stacks"], json!({"prod": "planned", "staging": "failed"}));
    browser.finish().await;
}

#[tokio::test]
async fn an_earlier_push_needed_only_the_stacks_of_the_files_that_it_changed() {
    let team = Team::new().await;
    team.repository.set_config("stacks:\n  - {name: prod, paths: [main.tf]}\n  - {name: dns, paths: [dns]}\n");
    team.server.wait_until_idle().await;
    team.upload("prod", setting(&[("same", "x")])).await;
    team.pull.push_files(&["main.tf", "dns/main.tf"]);
    team.upload("prod", setting(&[("same", "x")])).await;
    team.upload("dns", setting(&[("zone", "x")])).await;
    let page = team.sign_in("reader").await.page(&format!("{PULL}/compare")).await;
    assert_eq!(between(&page, "<h2>", "</h2>")[0], "1 added");
}

#[tokio::test]
async fn a_comparison_adds_and_drops_only_between_whole_plans_and_always_looks_forward() {
    let team = Team::new().await;
    let (one, two) = (setting(&[("a", "x")]), setting(&[("a", "x"), ("b", "x")]));
    let mut commits = Vec::new();
    for plan in [errored(&one), one.clone(), two, partial(&one)] {
        commits.push(team.push().await);
        team.upload("prod", plan).await;
    }
    let browser = team.browser("reader", PULL).await;
    let compare = async |from: usize, to: usize| {
        browser.go(&format!("{PULL}/compare?from={}&to={}", commits[from], commits[to])).await;
    };
    for (from, to, notice) in [(0, 2, "failed to plan"), (2, 3, "is only partly planned")] {
        compare(from, to).await;
        browser.sees(".notice", notice).await;
        browser.sees(".verdict", "No difference so far").await;
        browser.counts(".card", 0).await;
    }
    compare(2, 1).await;
    browser.sees(".notice", &format!("{} is the later push", &commits[2][..7])).await;
    browser.sees(".card", "Added to the plan").await;
    assert_eq!(browser.eval("document.querySelector('#from').value").await, commits[2]);
    browser.finish().await;
}

#[tokio::test]
async fn a_comparison_shows_a_reverted_setting_and_a_changed_output() {
    let team = Team::new().await;
    let plan = |waits: bool, url: &str| {
        edited(&scenario("routine-release"), |plan| {
            let mut resources = plan["resource_changes"].as_array_mut().unwrap().iter_mut();
            let storefront = resources.find(|resource| resource["address"] == "kubernetes_deployment_v1.storefront");
            storefront.unwrap()["change"]["after"]["wait_for_rollout"] = waits.into();
            plan["output_changes"] = json!({"url": {"actions": ["update"], "before": "old", "after": url}});
        })
    };
    team.upload("prod", plan(true, "<first>")).await;
    team.push().await;
    team.upload("prod", plan(false, "<first>")).await;
    let browser = team.browser("reader", &format!("{PULL}/compare")).await;
    browser.sees(".card", "Both pushes plan the same object").await;
    assert_eq!(browser.texts("del, ins").await, ["wait_for_rollout: true", "wait_for_rollout: false"]);

    team.push().await;
    team.upload("prod", plan(false, "<second>")).await;
    browser.go(&format!("{PULL}/compare")).await;
    browser.sees(".verdict", "1 output changed").await;
    browser.sees("del", "<first>").await;
    browser.sees("ins", "<second>").await;
    browser.finish().await;
}

#[tokio::test]
async fn an_object_keeps_its_history_when_its_module_is_removed() {
    let team = Team::new().await;
    let removal = team.repository.open_pull("writer", &["x.tf"]);
    team.upload("prod", scenario("two-clusters")).await;
    let without_east = edited(&scenario("two-clusters"), |plan| {
        deleting(plan, "module.east");
        plan["configuration"]["root_module"]["module_calls"].as_object_mut().unwrap().remove("east");
    });
    let plan = team.upload_to(&removal, "prod", without_east).await;
    let browser = team.browser("reader", PULL).await;
    browser.sees(".notice", "also changes 1 of these objects").await;
    let has_both = async || {
        browser.sees("h1", "catalog in east").await;
        browser.counts(".timeline > li", 2).await;
    };
    open_object(&browser, "deployment").await;
    has_both().await;

    let changes = team.server.get(&format!("/api/v1{plan}/changes?kind=Deployment")).await.expect(200).json();
    browser.go(&format!("{REPOSITORY}/objects/{}", changes["items"][0]["id"].as_str().unwrap())).await;
    has_both().await;
    browser.finish().await;
}

#[tokio::test]
async fn without_the_app_a_pull_request_is_closed_by_ci_or_ages_out() {
    let server = TestServer::start().await;
    for number in 1..=4 {
        send(&server, &format!("pull={number}&commit=aaaaaa{number}"), setting(&[("shared", "x")])).await;
    }
    put(&server, "/pulls/2/state", json!({"state": "closed"})).await.expect(200);
    put(&server, "/pulls/3/state", json!({"state": "merged"})).await.expect(200);
    put(&server, "/pulls/3/state", json!({"state": "open"})).await.expect_problem(409, "was merged");
    server.get(&format!("{API}/pulls/3/approval")).await.expect(200);
    server.database.execute("update pulls set updated_at = now() - interval '31 days' where number = 4").await;
    // Maintenance first runs as a server starts.
    let server = server.stop().await.start().await;
    server.wait_until_idle().await;

    let browser = admin_browser(&server).await;
    let listed = async |show: &str| {
        browser.go(&format!("/?show={show}")).await;
        browser.texts("[data-stop]").await.join(" ").replace("Pull request ", "")
    };
    assert_eq!([listed("").await, listed("closed").await, listed("merged").await], ["#1", "#2 #4", "#3"]);
    browser.go(PULL).await;
    lacks(&browser, "also changes").await;

    // Only a new push reopens what CI closed. Any word of it reopens what aged out.
    server.upload("acme/infra", "pull=2&commit=aaaaaa2", setting(&[("shared", "x")])).await.expect(200);
    let approved = server.get(&format!("{API}/approved-plans?pull=4&commit=aaaaaa4")).await.expect(200);
    assert!(!approved.text.contains("closed without a merge"), "{}", approved.text);
    assert_eq!(listed("").await, "#4 #1");
    send(&server, "pull=2&commit=bbbbbb2", setting(&[("shared", "x")])).await;
    assert_eq!(listed("").await, "#2 #4 #1");
    browser.finish().await;
}

#[tokio::test]
async fn with_the_app_only_github_closes_a_pull_request() {
    let team = Team::new().await;
    team.upload("prod", setting(&[("a", "x")])).await;
    put(&team.server, "/pulls/1/state", json!({"state": "merged"})).await.expect_problem(409, "follows GitHub");
    team.server.database.execute("update pulls set updated_at = now() - interval '31 days'").await;
    let server = team.server.stop().await.start().await;
    server.wait_until_idle().await;
    assert_eq!(server.get(&format!("{API}/pulls/1")).await.expect(200).field("state"), "open");
}

#[tokio::test]
async fn the_log_says_when_an_acknowledgement_has_lapsed() {
    let team = Team::new().await;
    let plans = [("hiding", "data-source-secret"), ("plain", "selector-three-ways")];
    for (stack, name) in plans {
        let plan = team.upload(stack, scenario(name)).await;
        let findings = team.server.get(&format!("/api/v1{plan}/findings")).await.expect(200).json();
        let given = json!({"finding_id": findings["items"][0]["id"], "stack": stack, "reason": "agreed"});
        let request = team.server.request(Method::POST, &format!("{API}/pulls/1/acknowledgements"));
        request.json(&given).answer().await.expect(201);
    }
    let browser = team.browser("reader", PULL).await;
    let marks = async |page: &str| {
        browser.go(page).await;
        browser.eval("[...document.querySelectorAll('.row > svg')].map(mark => mark.ariaLabel)").await
    };
    let log = format!("{REPOSITORY}/acknowledgements");
    assert_eq!(marks(&log).await, json!(["Acknowledged", "Acknowledged"]));
    team.push().await;
    assert_eq!(marks(&log).await, json!(["Undecided", "Undecided"]));
    for (stack, name) in plans {
        team.upload(stack, scenario(name)).await;
    }
    for page in [log, format!("{PULL}/pushes")] {
        assert_eq!(marks(&page).await, json!(["Acknowledged", "Lapsed"]));
        browser.sees(".row", "Lapsed: it does not cover the latest plan").await;
    }
    let listed = team.server.get(&format!("{API}/acknowledgements")).await.expect(200).json()["items"].take();
    assert_eq!(json!([listed[0]["lapsed"], listed[1]["lapsed"]]), json!([false, true]));
    browser.finish().await;
}

#[tokio::test]
async fn the_inbox_puts_a_searched_number_first_and_keeps_no_filter_that_it_ignores() {
    let server = TestServer::start().await;
    for (number, name) in [(1, "no-changes"), (12, "selector-three-ways")] {
        send(&server, &format!("pull={number}&commit=aaaaaaa"), scenario(name)).await;
    }
    let browser = admin_browser(&server).await;
    browser.go("/?q=%231").await;
    assert_eq!(browser.texts("[data-stop]").await, ["Pull request #1", "Pull request #12"]);
    for number in [1, 12] {
        put(&server, &format!("/pulls/{number}/state"), json!({"state": "merged"})).await.expect(200);
    }
    browser.go("/?q=%231&verdict=danger").await;
    browser.click(".views a[href*=merged]").await;
    browser.until("location.search === '?q=%231&show=merged'").await;
    assert_eq!(browser.texts("[data-stop]").await, ["Pull request #1", "Pull request #12"]);
    browser.finish().await;
}

#[tokio::test]
async fn a_long_branch_name_fits_a_phone() {
    let team = Team::new().await;
    let branch = "a_very_long_name_".repeat(8);
    let pull = team.repository.open_pull_from(&branch, &team.repository.push(&branch), "main");
    team.upload_to(&pull, "prod", setting(&[("a", "x")])).await;
    let browser = team.browser("reader", &format!("{REPOSITORY}/pulls/2/pushes")).await;
    browser.set_viewport(375, "light").await;
    browser.sees(".heading", &branch).await;
    browser.until("document.documentElement.scrollWidth <= innerWidth").await;
    browser.finish().await;
}
