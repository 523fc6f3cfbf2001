//! Charts in a folder or an archive of the checkout, whose deployed version only git has.

use std::fs;
use std::os::unix::fs::symlink;

use kubeplan_engine::report::Severity::Warning;

use crate::support::*;

const CHANGE: &[&str] = &["settings data.colour: red -> blue"];
const IGNORED: &str = "its version has not";

fn chart(version: &str, colour: &str) -> Chart {
    Chart::with_settings(&format!("colour: {colour}")).version(version)
}

/// `main` has the red chart 1.0.0.
fn checkout() -> Job {
    let job = Job::with(&[]);
    edit(&job, "1.0.0", "red");
    job.commit();
    job
}

fn edit(job: &Job, version: &str, colour: &str) {
    chart(version, colour).write(&job.path("charts/shop"));
}

fn commit_on_branch(job: &Job, version: &str, colour: &str) {
    job.git("checkout -B topic");
    edit(job, version, colour);
    job.commit();
}

fn review(job: &Job, plan: Plan) -> Review {
    job.review(plan.chart_at("./charts/shop"))
}

fn deployed_at(time: i64) -> serde_json::Value {
    json!({"metadata": {"last_deployed": time}})
}

/// Makes a clone of depth 1 the job's checkout.
fn clone_shallowly(job: &mut Job) {
    job.git(&format!("clone --depth 1 file://{} ../clone", job.path("").display()));
    job.options.folders = vec![job.path("../clone")];
}

#[test]
fn the_old_side_of_a_branch_is_on_its_base() {
    let job = checkout();
    commit_on_branch(&job, "1.0.0", "green");
    commit_on_branch(&job, "2.0.0", "blue");
    review(&job, Plan::new_version()).changes(CHANGE).is_quiet();
    // The checkout and its index are as they were.
    job.git("diff --quiet");
    job.git("diff --quiet --cached");
}

#[test]
fn a_chart_may_be_the_whole_checkout() {
    let job = Job::with(&[]);
    chart("1.0.0", "red").write(&job.path(""));
    job.commit();
    chart("2.0.0", "blue").write(&job.path(""));
    job.review(Plan::new_version().chart_at(".")).changes(CHANGE);
}

#[test]
fn the_base_may_be_named() {
    let mut job = checkout();
    job.git("branch --move main trunk");
    commit_on_branch(&job, "1.0.0", "blue");
    job.options.base_revision = Some("trunk".into());
    review(&job, Plan::new_values("", "# Again")).changes(CHANGE);
}

#[test]
fn the_new_side_may_be_uncommitted_or_already_on_main() {
    let job = checkout();
    edit(&job, "2.0.0", "blue");
    review(&job, Plan::new_version()).changes(CHANGE);
    job.commit();
    review(&job, Plan::new_version()).changes(CHANGE);
}

#[test]
fn of_several_commits_with_the_version_the_last_before_the_deployment_is_the_old_side() {
    let job = checkout();
    edit(&job, "1.0.0", "blue");
    job.commit_at(1_200_000_000);
    review(&job, Plan::new_values("", "# Again").with(deployed_at(1_100_000_000))).changes(CHANGE);
    review(&job, Plan::new_values("", "# Again").with(deployed_at(1_300_000_000))).changes(&[]);
}

#[test]
fn the_deployed_version_may_have_been_applied_from_the_branch() {
    let job = checkout();
    commit_on_branch(&job, "1.1.0", "green");
    commit_on_branch(&job, "2.0.0", "blue");
    let plan = Plan::upgrade(json!({"version": "1.1.0"}), json!({"version": "2.0.0"}));
    review(&job, plan).changes(&["settings data.colour: green -> blue"]);
}

#[test]
fn a_branch_that_is_behind_its_base_would_undo_what_was_deployed_since() {
    let job = checkout();
    job.git("branch topic");
    edit(&job, "2.0.0", "blue");
    job.commit();
    job.git("checkout topic");
    review(&job, Plan::upgrade(json!({"version": "2.0.0"}), json!({}))).changes(&["settings data.colour: blue -> red"]);
}

#[test]
fn a_shallow_clone_needs_at_least_the_tip_of_the_base() {
    let mut job = checkout();
    commit_on_branch(&job, "2.0.0", "blue");
    clone_shallowly(&mut job);
    review(&job, Plan::new_version()).could_not_look("fetch-depth: 0");
    job.git("fetch --depth 1 origin main:refs/remotes/origin/main");
    review(&job, Plan::new_version()).changes(CHANGE);
}

#[test]
fn a_chart_that_git_does_not_have_serves_as_its_own_old_side_and_the_review_says_so() {
    let job = Job::with(&[]);
    job.commit();
    edit(&job, "1.0.0", "{{ .Values.colour }}");
    review(&job, Plan::new_values("colour: red", "colour: blue")).changes(CHANGE).notes_on("shop", "Git does not have");
    edit(&job, "2.0.0", "blue");
    review(&job, Plan::new_version()).could_not_look("Commit the chart");
}

#[test]
fn git_has_a_chart_that_is_left_out_of_exports() {
    let job = Job::with(&[]);
    job.write(".gitattributes", "/charts/shop/templates export-ignore\n");
    edit(&job, "1.0.0", "red");
    job.commit();
    edit(&job, "2.0.0", "blue");
    review(&job, Plan::new_version()).changes(CHANGE);
}

#[test]
fn a_chart_may_be_moved_or_removed_together_with_its_release() {
    let job = checkout();
    fs::remove_dir_all(job.path("charts")).unwrap();
    review(&job, Plan::uninstall()).changes(&["delete settings"]);
    chart("2.0.0", "blue").write(&job.path("moved"));
    review(&job, Plan::upgrade(json!({}), json!({"chart": "moved", "version": "2.0.0"}))).changes(CHANGE);
}

#[test]
fn a_chart_may_be_outside_terraforms_folder_or_in_a_folder_named_as_the_repository() {
    let mut job = checkout();
    edit(&job, "2.0.0", "blue");
    job.review(Plan::new_version().with(json!({"repository": "./charts"}))).changes(CHANGE);
    job.write("stacks/prod/main.tf", "");
    job.options.folders = vec![job.path("stacks/prod")];
    job.review(Plan::new_version().chart_at("../../charts/shop")).changes(CHANGE);
}

#[test]
fn a_folder_with_the_charts_name_hides_the_repository_as_it_does_for_the_provider() {
    let job = Job::of(chart("1.0.0", "red"));
    job.write("shop/values.yaml", "");
    job.review(Plan::install(json!({}))).has_settings(&["colour: red"]);
    chart("1.0.0", "blue").write(&job.path("shop"));
    job.review(Plan::install(json!({}))).has_settings(&["colour: blue"]);
}

#[test]
fn an_archive_may_be_replaced_by_another() {
    let job = Job::with(&[]);
    job.write("shop-1.tgz", chart("1.0.0", "red").archive());
    job.commit();
    job.git("rm shop-1.tgz");
    job.write("shop-2.tgz", chart("2.0.0", "blue").archive());
    job.review(Plan::upgrade(json!({}), json!({"chart": "shop-2.tgz", "version": "2.0.0"})).chart_at("shop-1.tgz"))
        .changes(CHANGE);
}

#[test]
fn an_edit_without_a_new_version_is_ignored_by_terraform() {
    let job = checkout();
    review(&job, Plan::unchanged()).is_quiet();
    commit_on_branch(&job, "1.0.0", "blue");
    review(&job, Plan::unchanged()).finds("change-ignored", Warning, IGNORED).has_effects(&[]);
}

#[test]
fn an_edit_that_changes_no_object_is_no_finding() {
    let job = checkout();
    commit_on_branch(&job, "1.0.0", "red\n{{- /* The colour of the logo. */}}\n# Not blue");
    job.write("charts/shop/README.md", "A shop.");
    review(&job, Plan::unchanged()).is_quiet();
}

#[test]
fn an_ignored_edit_is_not_held_against_later_branches() {
    let job = checkout();
    edit(&job, "1.0.0", "blue");
    job.commit_at(1_200_000_000);
    let plan = || Plan::unchanged().with(deployed_at(1_100_000_000));
    review(&job, plan()).finds("change-ignored", Warning, IGNORED);
    job.git("checkout -b topic");
    job.commit();
    review(&job, plan()).is_quiet();
}

#[test]
fn a_link_may_not_lead_out_of_the_chart() {
    let job = Job::with(&[]);
    Chart::with_settings(r#"text: {{ .Files.Get "link" }}"#).file("own", "inside").write(&job.path("charts/shop"));
    job.write("private", "Zq81-outside");
    let link = job.path("charts/shop/link");
    symlink("own", &link).unwrap();
    review(&job, Plan::install(json!({}))).has_settings(&["text: inside"]);
    fs::remove_file(&link).unwrap();
    symlink(job.path("private"), &link).unwrap();
    review(&job, Plan::install(json!({}))).could_not_look("symbolic link").never_shows(&["Zq81"]);
    job.commit();
    fs::remove_file(&link).unwrap();
    review(&job, Plan::uninstall()).has_effects(&["delete settings"]).never_shows(&["Zq81"]);
}

#[test]
fn helmignore_leaves_files_out() {
    let job = Job::with(&[]);
    let chart = Chart::with_settings(r#"files: {{ range $path, $_ := .Files.Glob "files/**" }}{{ $path }} {{ end }}"#)
        .file(".helmignore", "# Drafts\n*.bak\ndrafts/\n/files/top\ntemplates/old.yaml\n")
        .template("old", &config_map("old", "a: b"));
    let files = ["files/a", "files/a.bak", "files/drafts/b", "files/top", "files/deep/top"];
    files.iter().fold(chart, |chart, path| chart.file(path, "x")).write(&job.path("charts/shop"));
    let review = review(&job, Plan::install(json!({})));
    review.has_effects(&["create settings"]).has_settings(&["files: files/a files/deep/top"]);
}

/// `main` has a chart whose objects all come from the red chart in the folder beside it.
fn checkout_with_dependency() -> Job {
    let job = Job::with(&[]);
    with_dependency("1.0.0", "1.x", "file://../base").write(&job.path("charts/shop"));
    edit_dependency(&job, "red");
    job.commit();
    job
}

fn with_dependency(version: &str, wanted: &str, repository: &str) -> Chart {
    let dependencies = format!("dependencies: [{{name: base, version: {wanted}, repository: '{repository}'}}]");
    Chart::empty().version(version).metadata(&dependencies)
}

fn edit_dependency(job: &Job, colour: &str) {
    chart("1.0.0", colour).named("base").write(&job.path("charts/base"));
}

#[test]
fn a_dependency_in_another_folder_is_read_as_it_was_at_the_deployment() {
    let job = checkout_with_dependency();
    edit_dependency(&job, "green");
    job.commit_at(1_100_000_000);
    edit_dependency(&job, "blue");
    with_dependency("2.0.0", "1.x", "file://../base").write(&job.path("charts/shop"));
    review(&job, Plan::new_version().with(deployed_at(1_050_000_000))).changes(CHANGE);
    review(&job, Plan::new_version().with(deployed_at(1_200_000_000)))
        .changes(&["settings data.colour: green -> blue"]);
}

#[test]
fn an_edit_to_a_dependency_in_another_folder_is_ignored_too() {
    let job = checkout_with_dependency();
    job.git("checkout -b topic");
    edit_dependency(&job, "blue");
    job.commit();
    review(&job, Plan::unchanged()).finds("change-ignored", Warning, IGNORED);
}

#[test]
fn a_remote_dependency_was_deployed_as_locked_and_is_fetched_without_writing_into_the_chart() {
    let job = Job::with(&[("1.0.0", "red"), ("1.1.0", "blue")].map(|(it, colour)| chart(it, colour).named("base")));
    let lock = "dependencies: [{name: base, version: 1.0.0}]";
    with_dependency("1.0.0", "1.x", &job.server.url).file("Chart.lock", lock).write(&job.path("charts/shop"));
    job.commit();
    with_dependency("2.0.0", "1.1.0", &job.server.url).write(&job.path("charts/shop"));
    review(&job, Plan::new_version().with(json!({"dependency_update": true}))).changes(CHANGE);
    assert!(!job.path("charts/shop/charts").exists());
}

#[test]
fn an_archive_in_charts_that_git_ignores_serves_both_sides() {
    let job = Job::with(&[]);
    job.write(".gitignore", "*.tgz");
    with_dependency("1.0.0", "1.0.0", &job.server.url).write(&job.path("charts/shop"));
    job.write("charts/shop/charts/base-1.0.0.tgz", chart("1.0.0", "{{ .Values.colour }}").named("base").archive());
    job.commit();
    review(&job, Plan::new_values("base: {colour: red}", "base: {colour: blue}")).changes(CHANGE).is_quiet();
    assert_eq!(job.server.take_requests(), [""; 0]);
}
