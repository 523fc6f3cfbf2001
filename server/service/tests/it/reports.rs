//! The routes that take what CI made. The server trusts none of it.

use kubeplan_engine::Config;
use kubeplan_testkit::{scenario, scenario_names};
use serde_json::{Value, json};

use crate::fixture::{DANGEROUS, Fixture, ROUTINE, assert_lacks};

const REPO: &str = "/api/v1/repos/acme/infra";
const HOSTILE: &str = "<script>alert(1)</script> @everyone [x](https://evil.example) `\u{0}\u{202e}";

fn report(name: &str) -> Value {
    serde_json::to_value(kubeplan_engine::review(scenario(name), &Config::default()).unwrap()).unwrap()
}

fn reports_route(fixture: &Fixture) -> String {
    format!("{REPO}/reports?pull=1&commit={}", fixture.pull.head())
}

#[tokio::test]
async fn a_report_is_stored_like_its_plan_whatever_verdict_it_claims() {
    let fixture = Fixture::new().await;
    let mut claimed = report(DANGEROUS);
    claimed["verdict"] = "ok".into();
    let stored = fixture.server.post(&reports_route(&fixture), claimed.to_string()).await.expect(201);
    assert_eq!((stored.field("verdict"), fixture.check().await), ("danger".into(), "failure".into()));
    let as_plan = fixture
        .server
        .upload("acme/infra", &format!("pull=1&commit={}", fixture.pull.head()), scenario(DANGEROUS))
        .await;
    assert_eq!(as_plan.expect(200).field("id"), stored.field("id"));
}

#[tokio::test]
async fn what_is_no_report_is_refused_with_what_to_do() {
    let fixture = Fixture::new().await;
    let send = async |body: String| fixture.server.post(&reports_route(&fixture), body).await;
    send(String::from_utf8(scenario(ROUTINE)).unwrap()).await.expect_problem(422, "Send a plan to `plans`");
    send(json!({"format_version": 2, "changes": {}}).to_string()).await.expect_problem(422, "Upgrade the server");
    send(format!("{{\"a\":{}", "[".repeat(1_000_000))).await.expect_problem(422, "nested");
    fixture.server.anonymous().post(&reports_route(&fixture), "{}").await.expect(401);
    assert_eq!(fixture.server.database.count("plans").await, 0);
}

#[tokio::test]
async fn a_report_must_be_made_under_the_present_configuration() {
    let fixture = Fixture::with_config("hide: [{path: data.motto}]").await;
    let configuration = format!("{REPO}/configuration?pull=1&commit={}", fixture.pull.head());
    let digest = fixture.server.get(&configuration).await.expect(200).field("digest");
    let send = async |query: &str| {
        fixture.server.post(&format!("{}{query}", reports_route(&fixture)), report(ROUTINE).to_string()).await
    };
    send("").await.expect_problem(409, "may show values that the team hides");
    send(&format!("&config={digest}")).await.expect(201);

    fixture.repository.set_config("hide: [{path: data.other}]\nmistake: 1");
    fixture.server.wait_until_idle().await;
    send(&format!("&config={digest}")).await.expect(409);
    let now = fixture.server.get(&configuration).await.json();
    assert!(
        now["content"].as_str().unwrap().contains("motto")
            && now["mistaken_content"].as_str().unwrap().contains("other")
    );
}

#[tokio::test]
async fn a_job_reports_only_for_its_own_branch_or_pull_request() {
    let fixture = Fixture::new().await;
    let apply = json!({"format_version": 1, "succeeded": true, "resources": []}).to_string();
    for (git_ref, query, status) in
        [("refs/heads/topic", "branch=main", 403), ("refs/pull/2/merge", "pull=1", 403), ("refs/heads/main", "", 201)]
    {
        let job = fixture.server.as_actions(&fixture.repository, git_ref);
        job.post(&format!("{REPO}/applies?commit={}&{query}", fixture.pull.head()), apply.clone()).await.expect(status);
    }
    let other = fixture.github.add_repository("acme/other");
    let stranger = fixture.server.as_actions(&other, "refs/heads/main");
    stranger.post(&format!("{REPO}/applies?commit=abc1234"), apply).await.expect(403);
    stranger.get(&format!("{REPO}/approved-plans?commit=abc1234")).await.expect(403);
    stranger.get(&format!("{REPO}/configuration")).await.expect(403);
}

fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, member)| {
            pointers(member, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), found)
        }),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| pointers(item, format!("{pointer}/{at}"), found))
        }
        _ => {}
    }
    found.push(pointer);
}

/// Replaces a few parts, most of them outside the objects, whose content any JSON may be.
fn mutated(mut value: Value, random: &mut fastrand::Rng) -> Value {
    for _ in 0..random.usize(1..4) {
        let mut all = Vec::new();
        pointers(&value, String::new(), &mut all);
        all.retain(|pointer| !pointer.is_empty() && (!pointer.contains("/object/") || random.u8(..20) == 0));
        let other = value.pointer(random.choice(&all).unwrap()).unwrap().clone();
        let part = value.pointer_mut(random.choice(&all).unwrap()).unwrap();
        let deep = (0..300).fold(json!(1), |inner, _| json!({"a": inner}));
        *part = match (&*part, random.u8(..8)) {
            (_, 0) => other,
            (_, 1) => random.choice([Value::Null, json!([]), json!({}), json!({"$kubeplan": "yaml"}), deep]).unwrap(),
            (Value::String(_), 2) => "é".repeat(random.usize(..5000)).into(),
            (Value::String(_), 3) => HOSTILE.into(),
            (Value::String(_), _) => HOSTILE.replace('\0', "").into(),
            (Value::Number(_), _) => random.choice([0, 1, 2, 999, 1 << 30, u64::MAX]).unwrap().into(),
            (Value::Bool(flag), _) => (!flag).into(),
            (Value::Array(items), _) => random.choose_multiple(items.iter().chain(items).cloned(), items.len()).into(),
            _ => json!({}),
        };
    }
    value
}

/// Set `KUBEPLAN_FUZZ_ROUNDS` for a longer run.
#[tokio::test]
async fn no_altered_report_breaks_the_server_or_gets_markup_into_a_page() {
    let fixture = Fixture::new().await;
    let reports: Vec<Value> = scenario_names().iter().map(|name| report(name)).collect();
    let rounds = std::env::var("KUBEPLAN_FUZZ_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let mut stored = 0;
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let body = mutated(random.choice(&reports).unwrap().clone(), &mut random);
        let answer = fixture.server.post(&format!("{}&markdown=true", reports_route(&fixture)), body.to_string()).await;
        assert!([200, 201, 422].contains(&answer.status), "seed {seed}: {answer:?}");
        if answer.status == 201 {
            stored += 1;
            for path in [
                "/repos/acme/infra/pulls/1?all=1&view=split".to_owned(),
                format!("/api/v1/plans/{}", answer.field("id")),
            ] {
                let page = fixture.server.get(&path).await;
                assert!(
                    page.status == 200 && (path.starts_with("/api") || !page.text.contains("<script>alert")),
                    "seed {seed}: {page:?}"
                );
            }
        }
    }
    assert!(stored > rounds / 5, "{stored}");
    fixture.server.wait_until_idle().await;
    for path in ["/", "/repos/acme/infra", "/repos/acme/infra/objects?q=s"] {
        assert_lacks(&fixture.server.get(path).await.expect(200).text, &["<script>alert"]);
    }
}

#[tokio::test]
async fn no_altered_result_of_an_apply_or_a_verification_does_either() {
    let fixture = Fixture::new().await;
    fixture.plan("default", DANGEROUS).await;
    let commit = fixture.pull.merge();
    let change = &report(DANGEROUS)["changes"][0];
    let resource = json!({"address": change["address"], "actions": ["update"], "status": "failed", "completed": [], "errors": ["no"]});
    let bodies = [
        ("applies", json!({"format_version": 1, "succeeded": false, "resources": [resource], "errors": ["no"]})),
        (
            "verifications",
            json!({"differences": [{"address": "a", "message": "b", "fields": change["fields"]}], "undecided": [{"message": "c"}]}),
        ),
    ];
    for seed in 0..80 {
        let (route, body) = &bodies[seed as usize % 2];
        let body = mutated(body.clone(), &mut fastrand::Rng::with_seed(seed));
        let answer = fixture.server.post(&format!("{REPO}/{route}?commit={commit}"), body.to_string()).await;
        assert!([200, 201, 422].contains(&answer.status), "seed {seed}: {answer:?}");
        assert_lacks(&fixture.page().await, &["<script>alert"]);
    }
    fixture.server.wait_until_idle().await;
    assert_eq!(fixture.pull.bot_comments().len(), 2);
}
