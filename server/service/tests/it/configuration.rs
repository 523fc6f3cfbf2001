//! `.github/kubeplan.yml`: where it is read from, and when.

use kubeplan_testkit::scenario;

use crate::fixture::{DANGEROUS, Fixture, ROUTINE, assert_has, assert_lacks};

const LENIENT: &str = "check: {fail_on: never}";

#[tokio::test]
async fn a_pull_request_cannot_loosen_its_own_review() {
    let fixture = Fixture::new().await;
    fixture.pull.push_config(LENIENT);
    fixture.plan("prod", DANGEROUS).await;
    assert_eq!(fixture.check().await, "failure");
}

#[tokio::test]
async fn it_is_that_of_the_present_base() {
    let fixture = Fixture::new().await;
    fixture.repository.set_config_on("sandbox", LENIENT);
    for (base, state) in [("sandbox", "success"), ("main", "failure")] {
        fixture.pull.set_base(base);
        fixture.server.wait_until_idle().await;
        fixture.plan("prod", DANGEROUS).await;
        assert_eq!(fixture.check().await, state);
    }
}

#[tokio::test]
async fn it_is_cached_and_hides_values_before_anything_is_stored() {
    let fixture = Fixture::with_config("\u{feff}hide:\r\n  - path: spec.template.spec.containers.image\r\n").await;
    let fetches = fixture.github.count_calls("GET", "/contents/");
    fixture.plan("prod", ROUTINE).await;
    fixture.plan("dev", ROUTINE).await;
    assert_eq!(fixture.github.count_calls("GET", "/contents/"), fetches);
    assert_lacks(&(fixture.server.database.dump().await + &fixture.pull.bot_comment()), &["storefront:4.19.0"]);
}

#[tokio::test]
async fn a_broken_one_fails_the_pull_request_that_proposes_it() {
    let fixture = Fixture::new().await;
    fixture.pull.push_config("check:\n  fail_no: never");
    fixture.plan("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "failure");
    assert_has(&fixture.pull.check().summary, &["line 2", "fail_no"]);
}

#[tokio::test]
async fn with_a_broken_one_on_the_base_the_last_good_one_applies_and_what_either_hides_is_hidden() {
    let strict = "stacks: [{name: prod}, {name: dev}]\nhide: [{path: spec.template.spec.containers.image}]";
    let fixture = Fixture::with_config(strict).await;
    fixture.repository.set_config("hide: [{path: spec.template.spec.containers.env}]\nchek: {}");
    fixture.server.wait_until_idle().await;
    fixture.plan("prod", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["its last valid version applies", "line 2", "chek"]);
    assert_eq!(fixture.check().await, "in_progress");
    assert_lacks(&fixture.server.database.dump().await, &["WISHLIST_ENABLED"]);

    fixture.repository.set_config("hide: [");
    fixture.server.wait_until_idle().await;
    fixture.plan("dev", ROUTINE).await;
    assert_eq!(fixture.check().await, "success");
    assert_lacks(&fixture.server.database.dump().await, &["storefront:4.19.0"]);
}

#[tokio::test]
async fn one_that_never_was_good_fails_every_pull_request_but_the_one_that_mends_it() {
    let fixture = Fixture::with_config("check: {fail_on: warning}\nstaks: []").await;
    fixture.plan("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "failure");
    assert_has(&fixture.pull.check().summary, &["no earlier valid version", "line 2", "staks"]);

    let repair = fixture.repository.open_pull("bob", &[]);
    repair.push_config("check: {fail_on: warning}");
    fixture.server.wait_until_idle().await;
    assert_eq!(repair.check().state(), "success");
    fixture.repository.set_config("check: {fail_on: warning}");
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn no_plan_is_stored_while_it_is_unknown_what_to_hide() {
    let fixture = Fixture::with_config("hide: [{pth: spec.template.spec.containers.image}]").await;
    fixture
        .server
        .upload_to(&fixture.pull, "prod", scenario(ROUTINE))
        .await
        .expect_problem(422, "`hide` setting cannot be read");
    assert_eq!(fixture.check().await, "failure");
}

#[tokio::test]
async fn one_under_the_wrong_name_does_not_pass_in_silence() {
    let fixture = Fixture::new().await;
    fixture.pull.push_file(".github/kubeplan.yaml", LENIENT);
    assert_eq!(fixture.check().await, "failure");
    assert_has(&fixture.pull.check().summary, &["kubeplan.yaml, which kubeplan does not read"]);
}

#[tokio::test]
async fn one_that_is_renamed_on_the_base_keeps_applying_and_is_reported() {
    let fixture = Fixture::with_config("stacks: [{name: prod}, {name: dev}]").await;
    fixture.repository.move_file(".github/kubeplan.yml", ".github/kubeplan.yaml");
    fixture.server.wait_until_idle().await;
    fixture.plan("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "in_progress");
    assert_has(&fixture.pull.check().summary, &["last valid version", "kubeplan.yaml, which kubeplan does not read"]);
}

#[tokio::test]
async fn one_that_powershell_saved_is_read_the_same() {
    let fixture = Fixture::new().await;
    let text = format!("\u{feff}{LENIENT}\r\n");
    fixture.repository.set_config(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    fixture.plan("prod", DANGEROUS).await;
    assert_eq!(fixture.check().await, "success");
}
