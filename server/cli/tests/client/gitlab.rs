//! On GitLab: a comment with no server, and `verify` and `applied` with one.

use kubeplan_testkit::gitlab::{self, FakeGitLab};
use kubeplan_testkit::{TestServer, scenario};

use crate::job::{DANGEROUS, Job, ROUTINE, apply_log, assert_has, offered_acknowledgements};

pub const FOR_MERGE_REQUEST: &str = "CI_MERGE_REQUEST_IID=7 CI_COMMIT_SHA=1111111111111111111111111111111111111111";
const FOR_MERGE: &str = "CI_COMMIT_BRANCH=main CI_COMMIT_SHA=2222222222222222222222222222222222222222";

pub fn job(gitlab: &FakeGitLab, server: &str) -> Job {
    let mut job = Job::new(server);
    job.set(&[
        ("GITLAB_CI", "true"),
        ("CI_API_V4_URL", &gitlab.api),
        ("CI_PROJECT_PATH", gitlab::PROJECT),
        ("KUBEPLAN_SETTLE", "0"),
    ]);
    job.set(&[("CI_SERVER_HOST", "gitlab.example"), ("CI_JOB_TOKEN", gitlab::JOB_TOKEN)]);
    job.write("danger.json", scenario(DANGEROUS));
    job
}

#[test]
fn a_merge_request_gets_one_note_for_its_review_and_one_for_its_apply() {
    let gitlab = FakeGitLab::start();
    let mut job = job(&gitlab, "");
    let review = format!("{FOR_MERGE_REQUEST} kubeplan comment danger.json");
    job.run(&review).expect_failure("GITLAB_TOKEN is not set");
    job.set(&[("GITLAB_TOKEN", gitlab::ACCESS_TOKEN)]);
    job.run(&review).expect(1);
    let commands = offered_acknowledgements(&gitlab.bot_notes()[0]);
    gitlab.comment("reporter", &commands);
    job.run(&review).expect(1);
    gitlab.comment("maintainer", &commands);
    job.run(&review).expect(0);

    gitlab.merge();
    job.write("log", apply_log(&scenario(DANGEROUS), Some("refused:\n/merge")));
    job.run(&format!("{FOR_MERGE} kubeplan applied log --plan danger.json")).expect(1);
    let notes = gitlab.bot_notes();
    assert_eq!(notes.len(), 2);
    assert_has(&notes[0], &["Accepted by `maintainer`"]);
    assert_has(&notes[1], &["the apply failed", "/merge", "Never reached"]);
}

#[tokio::test]
async fn the_jobs_own_token_finds_the_merge_request_for_the_server() {
    let (gitlab, server) = (FakeGitLab::start(), TestServer::start().await);
    let job = job(&gitlab, &server.url);
    job.run(&format!("{FOR_MERGE_REQUEST} kubeplan upload plan.json")).expect(0);
    assert_has(
        &job.run(&format!("{FOR_MERGE} kubeplan verify plan.json")).expect(2).output,
        &["No merged pull request"],
    );
    gitlab.merge();
    job.run(&format!("{FOR_MERGE} kubeplan verify plan.json")).expect(0);
    job.run(&format!("{FOR_MERGE} kubeplan verify danger.json")).expect(1);
    assert_has(&server.get("/").await.text, &["Merged, but not applied", "Refused by verify"]);

    job.write("log", apply_log(&scenario(ROUTINE), None));
    assert_has(&job.run(&format!("{FOR_MERGE} kubeplan applied log --plan plan.json")).expect(0).errors, &["/pulls/7"]);
    assert!(!server.get("/").await.text.contains("Merged, but not applied"));
}
