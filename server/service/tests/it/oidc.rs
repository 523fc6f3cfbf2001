//! Uploads with the OIDC token of a GitHub Actions job.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use kubeplan_testkit::github::{sign_as_issuer, sign_as_stranger};
use kubeplan_testkit::scenario;
use serde_json::{Value, json};

use crate::fixture::{Fixture, REPOSITORY, ROUTINE, assert_has};

impl Fixture {
    fn job_on(&self, git_ref: &str) -> kubeplan_testkit::Client {
        self.server.as_actions(&self.repository, git_ref)
    }
}

#[tokio::test]
async fn a_job_writes_to_a_pull_request_from_its_ref_its_branch_or_the_default_branch() {
    let fixture = Fixture::new().await;
    let (pull, other) = (&fixture.pull, fixture.repository.open_pull("bob", &[]));
    let jobs = [
        (pull.merge_ref(), 201),
        (pull.branch_ref(), 201),
        ("refs/heads/main".into(), 201),
        (other.merge_ref(), 403),
        (other.branch_ref(), 403),
        ("refs/tags/main".into(), 403),
    ];
    for (git_ref, status) in jobs {
        fixture.job_on(&git_ref).upload_to(pull, &git_ref, scenario(ROUTINE)).await.expect(status);
    }
    assert_has(&fixture.comment().await, &["3 stacks change"]);
}

#[tokio::test]
async fn a_branch_that_shares_its_name_with_a_forks_is_not_that_pull_requests() {
    let fixture = Fixture::new().await;
    let fork = fixture.repository.open_pull_from_fork("stranger", &["prod/main.tf"]);
    fixture.job_on(&fork.branch_ref()).upload_to(&fork, "prod", scenario(ROUTINE)).await.expect(403);
    fixture.job_on("refs/heads/main").upload_to(&fork, "prod", scenario(ROUTINE)).await.expect(201);
    fixture.server.wait_until_idle().await;
    assert_has(&fork.bot_comment(), &["pods roll"]);
}

#[tokio::test]
async fn a_job_writes_to_no_branch_but_its_own() {
    let fixture = Fixture::new().await;
    let query = format!("branch=release&commit={}", fixture.repository.push("release"));
    for (git_ref, status) in [("refs/heads/main", 403), ("refs/pull/1/merge", 403), ("refs/heads/release", 201)] {
        fixture.job_on(git_ref).upload(REPOSITORY, &query, scenario(ROUTINE)).await.expect(status);
    }
}

#[tokio::test]
async fn a_job_cannot_turn_another_pull_requests_check_green() {
    let fixture = Fixture::new().await;
    let other = fixture.repository.open_pull("bob", &[]);
    let (head, none) = (fixture.pull.head(), || json!({"expected": []}));
    fixture.job_on(&other.merge_ref()).announce(REPOSITORY, &head, none()).await.expect(422);
    fixture.job_on(&other.branch_ref()).announce(REPOSITORY, &head, none()).await.expect(200);
    assert_eq!(fixture.check().await, "in_progress");
    fixture.job_on(&fixture.pull.branch_ref()).announce(REPOSITORY, &head, none()).await.expect(200);
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn the_commit_must_be_one_of_the_pull_requests() {
    let fixture = Fixture::new().await;
    let query = format!("pull=1&commit={}", fixture.repository.push("main"));
    let answer = fixture.job_on("refs/pull/1/merge").upload(REPOSITORY, &query, scenario(ROUTINE)).await;
    answer.expect_problem(422, "not GITHUB_SHA");
    fixture
        .server
        .upload(REPOSITORY, &query.replace("pull=1", "pull=9"), "{}")
        .await
        .expect_problem(404, "no pull request 9");
}

#[tokio::test]
async fn a_token_is_good_only_for_its_own_repository_and_only_where_the_app_is_installed() {
    let fixture = Fixture::new().await;
    let id = fixture.server.upload_to(&fixture.pull, "prod", scenario(ROUTINE)).await.field("id");
    let neighbour = fixture.server.as_actions(&fixture.github.add_repository("acme/other"), "refs/heads/main");
    neighbour.upload_to(&fixture.pull, "prod", "{}").await.expect(403);
    neighbour.get(&format!("/api/v1/plans/{id}")).await.expect(404);

    let outsider =
        fixture.server.as_actions(&fixture.github.add_repository_without_app("evil/infra"), "refs/heads/main");
    outsider.upload("evil/infra", "branch=main&commit=abc1234", "{}").await.expect_problem(403, "not installed");

    let mut namesake = fixture.repository.actions_claims("refs/heads/main", &fixture.server.public_url);
    namesake["repository_id"] = "77".into();
    fixture
        .server
        .with_token(&sign_as_issuer("key-1", &namesake))
        .upload_to(&fixture.pull, "prod", "{}")
        .await
        .expect(403);
}

#[tokio::test]
async fn algorithm_key_issuer_audience_and_time_are_pinned() {
    let fixture = Fixture::new().await;
    let good = fixture.repository.actions_claims("refs/pull/1/merge", &fixture.server.public_url);
    let with = |claim: &str, value: Value| {
        let mut claims = good.clone();
        claims[claim] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        sign_as_issuer("key-1", &claims)
    };
    let under = |algorithm: &str| {
        let parts = [json!({"alg": algorithm, "kid": "key-1"}), good.clone(), json!("signature")];
        parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
    };
    let refused = [
        (with("aud", "https://github.com/acme".into()), "audience"),
        (with("aud", Value::Null), "refused"),
        (with("iss", "http://127.0.0.1:1".into()), "refused"),
        (with("iss", Value::Null), "refused"),
        (with("exp", 1.into()), "expired"),
        (with("nbf", 99_999_999_999_i64.into()), "not valid yet"),
        (with("repository_id", Value::Null), "claims"),
        (sign_as_stranger("key-1", &good), "signature"),
        (under("HS256"), "RS256"),
        (under("none"), "refused"),
    ];
    for (token, why) in refused {
        fixture.server.with_token(&token).upload_to(&fixture.pull, "prod", "{}").await.expect_problem(401, why);
    }
}

#[tokio::test]
async fn keys_are_cached_and_made_up_ids_cause_one_fetch() {
    let fixture = Fixture::new().await;
    let fetches = || fixture.github.count_calls("GET", "/jwks");
    let before = fetches();
    fixture.job_on("refs/pull/1/merge").upload_to(&fixture.pull, "prod", scenario(ROUTINE)).await.expect(201);
    assert_eq!(fetches(), before);

    fixture.github.rotate_oidc_key();
    fixture.job_on("refs/pull/1/merge").upload_to(&fixture.pull, "dev", scenario(ROUTINE)).await.expect(201);
    let claims = fixture.repository.actions_claims("refs/pull/1/merge", &fixture.server.public_url);
    for id in ["a", "b", "c"] {
        fixture
            .server
            .with_token(&sign_as_issuer(id, &claims))
            .upload_to(&fixture.pull, "prod", "{}")
            .await
            .expect(401);
    }
    assert_eq!(fetches(), before + 1);
}
