//! `.github/kubeplan.yml`: where it is read from, and when.

use crate::story::{DANGEROUS, ROUTINE, Story, assert_has, assert_lacks};

const LENIENT: &str = "check: {fail_on: never}";

#[tokio::test]
async fn a_pull_request_cannot_loosen_its_own_review() {
    let story = Story::new().await;
    story.pull.push_config(LENIENT);
    story.plan("prod", DANGEROUS).await;
    assert_eq!(story.check().await, "failure");
}

#[tokio::test]
async fn it_is_that_of_the_present_base() {
    let story = Story::new().await;
    story.repository.set_config_on("sandbox", LENIENT);
    story.plan("prod", DANGEROUS).await;
    for (base, state) in [("sandbox", "success"), ("main", "failure")] {
        story.pull.set_base(base);
        assert_eq!(story.check().await, state);
    }
}

#[tokio::test]
async fn it_is_cached_and_hides_values_before_anything_is_stored() {
    let story = Story::with_config("\u{feff}hide:\r\n  - path: spec.template.spec.containers.image\r\n").await;
    let fetches = story.github.count_calls("GET", "/contents/");
    story.plan("prod", ROUTINE).await;
    story.plan("dev", ROUTINE).await;
    assert_eq!(story.github.count_calls("GET", "/contents/"), fetches);
    assert_lacks(&(story.server.database.dump().await + &story.pull.bot_comment()), &["storefront:4.19.0"]);
}

#[tokio::test]
async fn a_broken_one_fails_the_pull_request_that_proposes_it() {
    let story = Story::new().await;
    story.pull.push_config("check:\n  fail_no: never");
    story.plan("prod", ROUTINE).await;
    assert_eq!(story.check().await, "failure");
    assert_has(&story.pull.check().summary, &["line 2", "fail_no"]);
}

#[tokio::test]
async fn a_broken_one_on_the_base_is_reported_and_the_defaults_apply_but_nothing_is_unhidden() {
    let hide = "hide: [{path: spec.template.spec.containers.image}]";
    let story = Story::with_config(&format!("{hide}\nchek: {{}}")).await;
    story.plan("prod", ROUTINE).await;
    assert_has(&story.pull.bot_comment(), &["the defaults apply", "line 2", "chek"]);
    assert_eq!(story.check().await, "success");

    story.repository.set_config(format!("{hide}\n{LENIENT}"));
    story.server.settle().await;
    story.repository.set_config("hide: [");
    story.server.settle().await;
    story.plan("dev", ROUTINE).await;
    assert_lacks(&story.server.database.dump().await, &["storefront:4.19.0"]);
    story.plan("eu", DANGEROUS).await;
    assert_eq!(story.check().await, "failure");

    let repair = story.repository.open_pull("bob", &[]);
    repair.push_config(hide);
    story.server.settle().await;
    assert_eq!(repair.check().state(), "success");
}

#[tokio::test]
async fn one_under_the_wrong_name_does_not_pass_in_silence() {
    let story = Story::new().await;
    story.pull.push_file(".github/kubeplan.yaml", LENIENT);
    assert_eq!(story.check().await, "failure");
    assert_has(&story.pull.check().summary, &["kubeplan.yaml, which is not read"]);
}

#[tokio::test]
async fn one_that_powershell_saved_is_read_the_same() {
    let story = Story::new().await;
    let text = format!("\u{feff}{LENIENT}\r\n");
    story.repository.set_config(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    story.plan("prod", DANGEROUS).await;
    assert_eq!(story.check().await, "success");
}
