//! A release's `postrender` program, which runs only if the job allows it.

use crate::support::*;

fn job_with_script(commands: &str) -> Job {
    let hook = job("red-hook\n  annotations: {helm.sh/hook: pre-install}");
    let mut job = Job::of(Chart::with_settings("colour: red").template("hook", &hook));
    job.write_script("paint", commands);
    job.options.allowed_post_renderers = vec!["./paint".into()];
    job
}

fn program(path: &str) -> serde_json::Value {
    json!({"binary_path": path, "args": ["blue"]})
}

#[test]
fn an_allowed_program_changes_the_objects_but_not_the_hooks() {
    let review = job_with_script("sed s/red/$1/")
        .review_with_each_helm(Plan::install(json!({"postrender": program("./paint")})));
    review.has_settings(&["colour: blue"]).notes_on("shop", "`Job red-hook`");
}

#[test]
fn provider_2_has_the_program_in_a_list() {
    let plan = Plan::upgrade(json!({"postrender": []}), json!({"postrender": [program("./paint")]})).of_provider_2();
    job_with_script("sed s/red/$1/").review(plan).changes(&["settings data.colour: red -> blue"]);
}

#[test]
fn a_program_that_is_not_allowed_does_not_run() {
    let mut job = job_with_script("touch ran; cat");
    for allowed in [vec![], vec!["paint".to_owned()]] {
        job.options.allowed_post_renderers = allowed;
        job.review(Plan::install(json!({"postrender": program("./paint")})))
            .could_not_look("--allow-postrender ./paint");
    }
    assert!(!job.path("ran").exists());
}

#[test]
fn a_program_that_is_unknown_is_missing_evidence() {
    let review = job_with_script("cat").review(Plan::install(json!({"postrender": program(UNKNOWN)})));
    review.could_not_look("known only after apply");
}

#[test]
fn a_program_that_fails_is_missing_evidence_and_is_not_quoted() {
    let review =
        job_with_script("echo Zq81 >&2; exit 1").review(Plan::install(json!({"postrender": program("./paint")})));
    review.could_not_look("`./paint` failed").never_shows(&["Zq81"]);
}
