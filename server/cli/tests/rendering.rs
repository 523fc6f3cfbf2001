//! `kubeplan review --render` as a command: its flags, its cache, and how it runs `helm`. The tests of `kubeplan-charts`
//! cover what is rendered.

#[expect(dead_code, unused_imports, reason = "these tests need only a part of it")]
#[path = "../../charts/tests/it/support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use support::{Chart, Job, Plan, Server, helms, json, sensitive, set};

const SECRET: &str = "wqzjkxvb7Hn2Lp9RtY4m";

/// The job's `PATH` starts with its folder `bin`, where `helm` logs its arguments and environment to the file `log`.
fn job_with(chart: Chart) -> Job {
    let job = Job::of(chart);
    fs::create_dir(job.path("bin")).unwrap();
    fs::create_dir(job.path("temporary")).unwrap();
    let (log, helm) = (job.path("log"), helms().remove(0));
    job.write_script(
        "bin/helm",
        &format!("(echo \"$@\"; env) >>'{}'\nexec '{}' \"$@\"", log.display(), helm.display()),
    );
    job
}

fn shop() -> Job {
    job_with(Chart::with_settings("colour: red"))
}

fn install() -> Plan {
    Plan::install(json!({}))
}

fn review(job: &Job, plan: Plan, flags: &str) -> Command {
    job.write("plan.json", plan.to_json(&job.server.url));
    let path = format!("{}:{}", job.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubeplan"));
    command.env_clear().env("PATH", path).env("HOME", job.path("home")).env("TMPDIR", job.path("temporary"));
    command.env("XDG_CACHE_HOME", job.path("home/cache")).current_dir(job.path(""));
    command.arg("review").arg(job.path("plan.json")).args(flags.split_whitespace());
    command
}

#[track_caller]
fn prints(command: &mut Command, words: &str) -> Output {
    let output = command.output().unwrap();
    let text = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes)).concat();
    assert!(text.contains(words) && !text.contains(SECRET), "{text}");
    output
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

#[test]
fn without_the_flag_nothing_is_reached_and_the_review_says_so() {
    let job = shop();
    prints(&mut review(&job, install(), ""), "--render");
    assert!(job.server.take_requests().is_empty() && !job.path("log").exists());
}

#[test]
fn with_the_flag_the_objects_are_shown_and_no_progress_reaches_a_log() {
    let output = prints(&mut review(&shop(), install(), "--render"), "colour: red");
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn the_cache_folder_holds_the_chart_and_nothing_else() {
    let job = shop();
    for _ in 0..2 {
        prints(&mut review(&job, install(), "--render"), "colour: red");
    }
    assert_eq!(job.server.take_requests(), ["/index.yaml", "/index.yaml", "/shop-1.0.0.tgz"]);
    let cached = files_in(&job.path("home"));
    assert!(matches!(&cached[..], [only] if only.starts_with(job.path("home/cache/kubeplan/charts"))), "{cached:?}");
}

#[test]
fn no_secret_reaches_helms_arguments_its_environment_or_a_file() {
    let chart = Chart::with_settings("word: {{ .Values.word }}");
    let job = job_with(chart.clone());
    job.server.push(&[chart]);
    job.server.require_login("ci", SECRET);
    let plan = Plan::install(json!({
        "repository": format!("oci://{}/charts", job.server.host),
        "repository_username": "ci",
        "repository_password": sensitive(SECRET),
        "set_sensitive": set(&[("word", &sensitive(SECRET))]),
    }));
    prints(&mut review(&job, plan, "--render"), "ConfigMap prod/settings");

    let log = fs::read_to_string(job.path("log")).unwrap();
    assert!(log.contains("pull ") && log.contains("template "), "{log}");
    assert_eq!(files_in(&job.path("temporary")), Vec::<PathBuf>::new());
    let login = BASE64_STANDARD.encode(format!("ci:{SECRET}"));
    for file in files_in(&job.path("home")).into_iter().chain([job.path("log")]) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains(SECRET) && !text.contains(&login), "{}", file.display());
    }
}

#[test]
fn a_render_gets_what_a_version_manager_needs_but_not_the_jobs_secrets() {
    let job = shop();
    let variables = [("TF_VAR_word", SECRET), ("MISE_GITHUB_TOKEN", SECRET), ("ASDF_HELM_VERSION", "any")];
    prints(review(&job, install(), "--render").envs(variables), "colour: red");
    let log = fs::read_to_string(job.path("log")).unwrap();
    let home = format!("HOME={}", job.path("home").display());
    assert!(!log.contains(SECRET) && log.contains("ASDF_HELM_VERSION=any") && log.contains(&home), "{log}");
}

#[test]
fn a_job_without_helm_fails_its_check_and_is_told_why() {
    let job = shop();
    let mut command = review(&job, install(), "--render --fail-on danger");
    let output = prints(command.env("PATH", job.path("temporary")), "the program `helm` was not found");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn a_postrender_program_needs_its_flag_and_that_needs_render() {
    let job = shop();
    job.write_script("paint", "sed s/red/blue/");
    let plan = || Plan::install(json!({"postrender": {"binary_path": "./paint"}}));
    prints(&mut review(&job, plan(), "--render"), "--allow-postrender ./paint");
    prints(&mut review(&job, plan(), "--render --allow-postrender ./paint"), "colour: blue");
    assert_eq!(prints(&mut review(&job, plan(), "--allow-postrender ./paint"), "--render").status.code(), Some(2));
}

#[test]
fn the_time_limit_is_a_flag() {
    let job = shop();
    job.server.hang_on("/index.yaml");
    prints(&mut review(&job, install(), "--render --render-timeout 1"), "no answer within 1 second");
}

#[test]
fn a_repository_on_this_machine_is_not_asked_for_through_a_proxy() {
    let (job, proxy) = (shop(), Server::start());
    prints(review(&job, install(), "--render").env("HTTP_PROXY", &proxy.url), "colour: red");
    assert_eq!(proxy.take_requests(), [""; 0]);
}

#[test]
fn an_alias_comes_from_helms_own_file() {
    let job = shop();
    job.write("helm/repositories.yaml", format!("repositories: [{{name: team, url: '{}'}}]", job.server.url));
    let mut command = review(&job, install().chart_at("team/shop"), "--render");
    prints(command.env("HELM_CONFIG_HOME", job.path("helm")), "colour: red");
}

#[test]
fn a_local_chart_is_beside_the_plan_and_its_base_comes_from_the_flag_or_from_ci() {
    let job = shop();
    for (colour, branch) in [("red", "release"), ("blue", "topic")] {
        Chart::with_settings(&format!("colour: {colour}")).write(&job.path("chart"));
        job.commit();
        job.git(&format!("branch {branch}"));
    }
    let plan = || Plan::new_values("", "# Again").chart_at("./chart");
    prints(review(&job, plan(), "--render --chart-base release").current_dir(job.path("bin")), "colour: red");
    prints(review(&job, plan(), "--render").env("GITHUB_BASE_REF", "release"), "colour: red");
}
