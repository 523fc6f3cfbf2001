//! A chart that takes too long or too much is stopped, and is missing evidence.

use std::time::Duration;

use crate::support::*;

fn install() -> Plan {
    Plan::install(json!({}))
}

#[test]
fn a_chart_that_loops_is_stopped_and_the_rest_is_reviewed() {
    let mut job = Job::with(&[]);
    let endless =
        "a: b{{ $all := until 99999 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}";
    Chart::with_settings(endless).write(&job.path("endless"));
    job.options.time_limit = Duration::from_secs(1);
    let other = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other"}});
    let review = job.review(install().chart_at("./endless").and("create", other));
    review.could_not_look("ran for longer than the limit");
    assert!(review.report.changes.iter().any(|change| change.title() == "Namespace other"), "{review}");
}

#[test]
fn output_without_end_is_stopped() {
    let mut job = Job::of(Chart::with_settings("a: b"));
    job.options.allowed_post_renderers = vec!["yes".into()];
    job.review(Plan::install(json!({"postrender": {"binary_path": "yes"}}))).could_not_look("the limit of 64 MiB");
}

#[test]
#[cfg(target_os = "linux")]
fn a_chart_that_renders_gigabytes_is_stopped() {
    let job = Job::of(Chart::with_settings(r#"a: {{ repeat 3000000000 "x" }}"#));
    job.review_with_each_helm(install()).could_not_look("the limit of 2 GiB");
}

#[test]
fn a_chart_that_is_too_large_is_not_read() {
    let job = Job::with(&[]);
    Chart::with_settings("a: b").write(&job.path("large"));
    std::fs::File::create(job.path("large/zeros")).unwrap().set_len(5 << 30).unwrap();
    job.review(install().chart_at("./large")).could_not_look("the limit of 100 MiB");
}

#[test]
fn charts_that_depend_on_each_other_end() {
    let job = Job::with(&[]);
    Chart::empty().metadata("dependencies: [{name: shop, repository: 'file://.'}]").write(&job.path("circle"));
    job.review(install().chart_at("./circle")).could_not_look("dependency `shop`");
}
