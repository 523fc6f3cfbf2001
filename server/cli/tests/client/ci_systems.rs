//! With no flags, `upload` finds what is being built.

use kubeplan_testkit::github::sign_as_issuer;
use kubeplan_testkit::{FakeGitHub, TestServer};
use serde_json::{Value, json};

use crate::job::Job;

/// Such as `acme/infra #7 abc1234 default`.
fn place(plan: &Value) -> String {
    let target = plan["branch"].as_str().map_or(format!("#{}", plan["pull"]), str::to_owned);
    let text = |field: &str| plan[field].as_str().unwrap();
    format!("{} {target} {} {}", text("repository"), text("commit"), text("stack"))
}

/// The head is `abc1234`, and `fffffff` is a merge of it.
const JOBS: [(&str, &str); 19] = [
    (
        "GITLAB_CI=true CI_PROJECT_PATH=mirror/copy CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY=acme/infra
         CI_EXTERNAL_PULL_REQUEST_IID=1 CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_SHA=abc1234 CI_COMMIT_SHA=fffffff",
        "acme/infra #1 abc1234 default",
    ),
    (
        "GITLAB_CI=true CI_PROJECT_PATH=fork/infra CI_MERGE_REQUEST_PROJECT_PATH=acme/infra CI_MERGE_REQUEST_IID=2
         CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=abc1234 CI_COMMIT_SHA=fffffff",
        "acme/infra #2 abc1234 default",
    ),
    (
        "GITLAB_CI=true CI_PROJECT_PATH=acme/team/infra CI_MERGE_REQUEST_IID=3 CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=
         CI_COMMIT_SHA=abc1234",
        "acme/team.infra #3 abc1234 default",
    ),
    (
        "GITLAB_CI=true CI_PROJECT_PATH=acme/infra CI_COMMIT_BRANCH=main CI_COMMIT_SHA=abc1234",
        "acme/infra main abc1234 default",
    ),
    (
        "JENKINS_URL=x CHANGE_ID=4 CHANGE_URL=https://github.example.com/acme/infra/pull/4 BRANCH_NAME=PR-4
         GIT_URL=https://github.example.com/fork/infra.git GIT_COMMIT=abc1234",
        "acme/infra #4 abc1234 default",
    ),
    (
        "JENKINS_URL=x ghprbPullId=5 ghprbActualCommit=abc1234 GIT_COMMIT=fffffff
         GIT_URL=git@github.example.com:acme/infra.git",
        "acme/infra #5 abc1234 default",
    ),
    (
        "JENKINS_HOME=x GIT_BRANCH=origin/release/2 GIT_COMMIT=abc1234
         GIT_URL=https://user:password@github.example.com/acme/infra/",
        "acme/infra release/2 abc1234 default",
    ),
    (
        "CIRCLECI=true CIRCLE_PULL_REQUEST=https://github.example.com/acme/infra/pull/6 CIRCLE_BRANCH=topic
         CIRCLE_SHA1=abc1234",
        "acme/infra #6 abc1234 default",
    ),
    (
        "CIRCLECI=true CIRCLE_PROJECT_USERNAME=acme CIRCLE_PROJECT_REPONAME=infra CIRCLE_BRANCH=main CIRCLE_SHA1=abc1234",
        "acme/infra main abc1234 default",
    ),
    (
        "BUILDKITE=true BUILDKITE_REPO=git@github.example.com:acme/infra.git BUILDKITE_PULL_REQUEST=7
         BUILDKITE_BRANCH=topic BUILDKITE_COMMIT=abc1234",
        "acme/infra #7 abc1234 default",
    ),
    (
        "BUILDKITE=true BUILDKITE_REPO=ssh://git@github.example.com:22/acme/infra BUILDKITE_PULL_REQUEST=false
         BUILDKITE_BRANCH=main BUILDKITE_COMMIT=abc1234",
        "acme/infra main abc1234 default",
    ),
    (
        "TF_BUILD=True BUILD_REPOSITORY_NAME=acme/infra SYSTEM_PULLREQUEST_PULLREQUESTNUMBER=8
         SYSTEM_PULLREQUEST_PULLREQUESTID=123456 SYSTEM_PULLREQUEST_SOURCECOMMITID=abc1234 BUILD_SOURCEVERSION=fffffff",
        "acme/infra #8 abc1234 default",
    ),
    (
        "TF_BUILD=True SYSTEM_TEAMPROJECT=acme BUILD_REPOSITORY_NAME=infra SYSTEM_PULLREQUEST_PULLREQUESTID=9
         SYSTEM_PULLREQUEST_SOURCECOMMITID=abc1234 BUILD_SOURCEVERSION=fffffff",
        "acme/infra #9 abc1234 default",
    ),
    (
        "TF_BUILD=True BUILD_REPOSITORY_NAME=acme/infra BUILD_SOURCEBRANCH=refs/heads/main BUILD_SOURCEVERSION=abc1234",
        "acme/infra main abc1234 default",
    ),
    (
        "ATLANTIS_TERRAFORM_VERSION=1.15.5 BASE_REPO_OWNER=acme BASE_REPO_NAME=infra PULL_NUM=10 HEAD_COMMIT=abc1234
         PROJECT_NAME=shop REPO_REL_DIR=stacks/shop WORKSPACE=default",
        "acme/infra #10 abc1234 shop",
    ),
    (
        "ATLANTIS_TERRAFORM_VERSION=1.15.5 BASE_REPO_OWNER=acme BASE_REPO_NAME=infra PULL_NUM=11 HEAD_COMMIT=abc1234
         PROJECT_NAME= REPO_REL_DIR=stacks/shop WORKSPACE=prod",
        "acme/infra #11 abc1234 stacks/shop/prod",
    ),
    (
        "GITHUB_ACTIONS=true GITHUB_REPOSITORY=acme/infra GITHUB_REF=refs/heads/main GITHUB_SHA=abc1234",
        "acme/infra main abc1234 default",
    ),
    (
        "TF_BUILD=True SYSTEM_TEAMPROJECT='Web Shop' BUILD_REPOSITORY_NAME=infra SYSTEM_PULLREQUEST_PULLREQUESTID=12
         SYSTEM_PULLREQUEST_SOURCECOMMITID=abc1234",
        "Web-Shop/infra #12 abc1234 default",
    ),
    (
        "ATLANTIS_TERRAFORM_VERSION=1.15.5 BASE_REPO_OWNER=acme/team BASE_REPO_NAME=infra PULL_NUM=13 HEAD_COMMIT=abc1234",
        "acme/team.infra #13 abc1234 default",
    ),
];

#[tokio::test]
async fn each_systems_variables_say_where_the_plan_belongs() {
    let server = TestServer::start().await;
    let job = Job::new(&server.url);
    for (variables, expected) in JOBS {
        let ran = job.run(&format!("{} kubeplan upload plan.json", variables.replace('\n', " ")));
        assert_eq!(place(&ran.stored(&server).await), expected);
    }
}

#[tokio::test]
async fn flags_come_before_the_system_and_empty_ones_do_not_count() {
    let server = TestServer::start().await;
    let command = "KUBEPLAN_RETRIES= kubeplan upload plan.json --repo acme/other --pull '' --branch main --commit '' --stack 'a b&c'";
    let ran = Job::new(&server.url).run(&format!("{} {command}", JOBS[0].0.replace('\n', " ")));
    assert_eq!(place(&ran.stored(&server).await), "acme/other main abc1234 a b&c");
}

#[tokio::test]
async fn git_says_it_outside_ci_and_finds_the_head_under_jenkins_merge() {
    let server = TestServer::start().await;
    let job = Job::new(&server.url);
    job.run("kubeplan upload plan.json").expect_failure("pass --repo");
    let history = "git init -q -b main; git config user.name ci; git config user.email ci@example.com
        git remote add origin git@github.example.com:acme/infra.git
        git commit -q --allow-empty -m first; git branch topic; git commit -q --allow-empty -m second
        git checkout -q topic; git commit -q --allow-empty -m change; git rev-parse HEAD";
    let head = job.run(history).expect(0).output.trim().to_owned();
    let ran = job.run("kubeplan upload plan.json");
    assert_eq!(place(&ran.stored(&server).await), format!("acme/infra topic {head} default"));

    job.run("git checkout -q --detach; git merge -q --no-edit $(git rev-parse main)").expect(0);
    let ran = job.run("JENKINS_URL=x CHANGE_ID=1 GIT_COMMIT=$(git rev-parse HEAD) kubeplan upload plan.json");
    assert_eq!(place(&ran.stored(&server).await), format!("acme/infra #1 {head} default"));
}

#[tokio::test]
async fn each_system_says_which_base_it_planned_for() {
    let server = TestServer::start().await;
    let job = Job::new(&server.url);
    let bases = [
        (0, "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME=staging"),
        (1, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=staging"),
        (4, "CHANGE_TARGET=staging"),
        (9, "BUILDKITE_PULL_REQUEST_BASE_BRANCH=staging"),
        (11, "SYSTEM_PULLREQUEST_TARGETBRANCH=refs/heads/staging"),
        (14, "BASE_BRANCH_NAME=staging"),
    ];
    for (at, base) in bases {
        job.run(&format!("{base} {} kubeplan upload plan.json", JOBS[at].0.replace('\n', " "))).expect(0);
    }
    assert_eq!(server.database.count("plans where base_branch = 'staging'").await, 6);
}

#[tokio::test]
async fn a_project_that_is_not_on_github_is_kept_from_the_repository_of_its_name() {
    let (server, github) = TestServer::with_github().await;
    let pull = github.add_repository("acme/infra").open_pull("alice", &["main.tf"]);
    server.wait_until_idle().await;
    let job = Job::new(&server.url);
    let elsewhere = [
        (1, "CI_SERVER_HOST=git.example.com", "git.example.com/acme/infra"),
        (9, "BUILDKITE_REPO=git@gitlab.example.com:acme/infra.git", "gitlab.example.com/acme/infra"),
        (
            12,
            "BUILD_REPOSITORY_PROVIDER=TfsGit BUILD_REPOSITORY_URI=https://u@example.com/o/acme/_git/infra",
            "example.com/o/acme",
        ),
        (14, "PULL_URL=https://git.example.com/acme/infra/-/merge_requests/10", "git.example.com/acme/infra"),
    ];
    for (at, more, origin) in elsewhere {
        let ran = job.run(&format!("{} {more} kubeplan upload plan.json", JOBS[at].0.replace('\n', " ")));
        ran.expect_failure(&format!("a different project than {origin}"));
    }
    let mirror = format!("{} CI_COMMIT_SHA={} KUBEPLAN_REPO=acme/infra", JOBS[3].0, pull.head());
    job.run(&format!("{mirror} kubeplan upload plan.json")).expect(0);
}

#[tokio::test]
async fn a_job_on_a_comment_finds_the_head_under_githubs_merge_and_never_sends_the_default_branch() {
    let server = TestServer::start().await;
    let mut job = Job::new(&server.url);
    let history = "git init -q -b main; git config user.name ci; git config user.email ci@example.com
        git commit -q --allow-empty -m first; git checkout -q -b topic; git commit -q --allow-empty -m change
        git checkout -q main; git rev-parse main topic";
    let commits = job.run(history).expect(0).output;
    let (main, head) = commits.trim().split_once('\n').unwrap();
    job.write("event.json", json!({"issue": {"number": 1, "pull_request": {}}}).to_string());
    job.set(&[("GITHUB_ACTIONS", "true"), ("GITHUB_REPOSITORY", "acme/infra"), ("GITHUB_SHA", main)]);
    job.set(&[("GITHUB_EVENT_PATH", job.path("event.json").to_str().unwrap())]);
    job.run("kubeplan upload plan.json").expect_failure("check the pull request out");

    job.run(&format!(
        "git merge -q --no-ff topic -m 'Merge {head} into {main}'; git clone -q --depth 1 file://$PWD shallow"
    ))
    .expect(0);
    let ran = job.run("cd shallow; kubeplan upload ../plan.json");
    assert_eq!(place(&ran.stored(&server).await), format!("acme/infra #1 {head} default"));
}

#[tokio::test]
async fn atlantis_needs_no_argument_at_all() {
    let server = TestServer::start().await;
    let ran =
        Job::new(&server.url).run(&format!("SHOWFILE=plan.json {} kubeplan upload", JOBS[14].0.replace('\n', " ")));
    assert_eq!(place(&ran.stored(&server).await), JOBS[14].1);
}

#[tokio::test]
async fn a_job_proves_itself_with_its_systems_oidc_token() {
    let (server, fake) = (TestServer::start().await, FakeGitHub::start());
    let (mut job, issuer) = (Job::new(&server.url), format!("{}/_services/token", fake.url()));
    job.run(&format!("kubeplan token create ci --repo acme/infra --issuer {issuer} --claim project=4711")).expect(0);
    let token = sign_as_issuer("key-1", &json!({"iss": issuer, "aud": server.url, "exp": u32::MAX, "project": 4711}));
    job.set(&[("KUBEPLAN_TOKEN", "")]);

    job.run("GITLAB_CI=true kubeplan upload plan.json").expect_failure("id_tokens");
    let agents = [
        (JOBS[9].0, "buildkite-agent", format!("oidc request-token --audience {}\n", server.url)),
        (JOBS[7].0, "circleci", format!("run oidc get --claims {}\n", json!({"aud": server.url}))),
    ];
    for (variables, agent, arguments) in agents {
        job.install(agent, &format!("echo \"$@\" > asked; echo {token}"));
        let ran = job.run(&format!("{} kubeplan upload plan.json", variables.replace('\n', " ")));
        assert_eq!(ran.stored(&server).await["uploaded_by"], "the token ci");
        assert_eq!(job.read("asked"), arguments);
    }
}
