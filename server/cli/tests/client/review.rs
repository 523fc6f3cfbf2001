//! `kubeplan review` and the team's configuration.

use kubeplan_testkit::scenario;

use crate::job::{DANGEROUS, Job, assert_has};

const HIDING: &str = "hide: [{path: spec.template.spec.containers.image}]";
const IMAGE: &str = "storefront:4.19.0";

#[test]
fn a_mistake_in_the_configuration_stops_the_review() {
    let job = Job::new("");
    job.write("team.yml", format!("{HIDING}\nrulez: {{}}"));
    let ran = job.run("kubeplan review plan.json --config team.yml").expect_failure("team.yml, line 2");
    assert_eq!(ran.output, "");

    job.write(".github/kubeplan.yaml", HIDING);
    job.run("kubeplan review plan.json").expect_failure("rename it to .github/kubeplan.yml");
    job.write(".github/kubeplan.yml", "hide: [");
    job.run("kubeplan review plan.json").expect_failure("kubeplan.yml, line 1");
    job.run("kubeplan review plan.json --config /dev/null").expect(0);
}

#[test]
fn the_repositorys_configuration_is_found_from_any_folder_in_it_however_it_was_saved() {
    let job = Job::new("");
    let in_utf16 = format!("\u{feff}{HIDING}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    job.write("infra/.github/kubeplan.yml", in_utf16);
    job.write("infra/envs/prod/plan.json", job.read("plan.json"));
    for command in ["cd infra/envs/prod; kubeplan review - < plan.json", "kubeplan review infra/envs/prod/plan.json"] {
        let ran = job.run(command).expect(0);
        assert!(!ran.output.contains(IMAGE) && ran.errors.contains(".github/kubeplan.yml"), "{ran:#?}");
    }
    let in_another_checkout = job.run("cd infra/envs; git init -q; kubeplan review prod/plan.json").expect(0);
    assert!(in_another_checkout.output.contains(IMAGE));
}

#[test]
fn what_the_configuration_says_fails_the_check_fails_the_command() {
    let job = Job::new("");
    job.write("danger.json", scenario(DANGEROUS));
    job.write("errored.json", scenario("errored-plan"));
    let cases = [
        ("", "danger.json", 0),
        ("check: {fail_on: danger}", "danger.json", 1),
        ("check: {fail_on: danger}", "plan.json", 0),
        ("check: {fail_on: never}", "danger.json", 0),
        ("check: {fail_on: never}", "errored.json", 1),
        ("check: {fail_on: never}", "danger.json --fail-on danger", 1),
    ];
    for (config, arguments, status) in cases {
        job.write(".github/kubeplan.yml", config);
        job.run(&format!("kubeplan review {arguments}")).expect(status);
    }
}

#[test]
fn the_html_file_holds_the_whole_review_and_loads_nothing() {
    let job = Job::new("");
    job.write(
        "plan.json",
        kubeplan_testkit::config_map_plan([("app", serde_json::json!({}), serde_json::json!({"a": "<script src=x>"}))]),
    );
    let page = job.run("kubeplan review plan.json --format html").expect(0).output;
    assert!(page.contains("&#60;script src=x&#62;") && page.contains("<style>"), "{page}");
    job.write("plan.json", kubeplan_testkit::scenario("secrets-everywhere"));
    let secrets = job.run("kubeplan review plan.json --format html").expect(0).output;
    for page in [page, secrets] {
        assert!(
            !["<script", "<link", "<img", "href=\"/", "url(", "CANARY"].iter().any(|part| page.contains(part)),
            "{page}"
        );
    }
}

#[test]
fn several_plans_are_reviewed_and_one_that_cannot_be_read_stops_no_other() {
    let job = Job::new("");
    job.write("out/prod.json", scenario(DANGEROUS));
    job.write("out/staging.json", job.read("plan.json"));
    let ran = job.run("kubeplan review out --summary --fail-on danger").expect(1);
    assert_has(&ran.output, &["==> prod <==\nDANGER", "\n\n==> staging <==\nOK"]);
    assert_has(&job.run("kubeplan review out --format markdown").expect(0).output, &["`prod`", "`staging`"]);
    let lines = job.run("kubeplan review out --format json").expect(0).output;
    let verdict = |line| {
        serde_json::from_str::<serde_json::Value>(line).map(|it| format!("{} {}", it["stack"], it["report"]["verdict"]))
    };
    assert_eq!(lines.lines().flat_map(verdict).collect::<Vec<_>>(), [r#""prod" "danger""#, r#""staging" "ok""#]);
    job.run("kubeplan review out --format html").expect_failure("takes one plan");

    job.write("out/eu.tfplan", "");
    assert_has(&job.run("kubeplan review out --format markdown").expect(2).output, &["1 stack failed to plan"]);
    assert_has(&job.run("kubeplan review out --format sarif").expect(2).output, &["\"executionSuccessful\": false"]);
    assert_has(&job.run("kubeplan review out").expect_failure("eu: The input is empty").output, &["==> staging <=="]);
}

#[test]
fn the_summary_has_no_diff_and_one_object_has_no_other() {
    let job = Job::new("");
    job.write("plan.json", scenario(DANGEROUS));
    let print = |flags: &str| job.run(&format!("kubeplan review plan.json {flags}")).expect(0).output;
    assert!(print("").contains("\n  + ") && !print("--summary").contains("\n  + "));
    assert_has(&print("--summary"), &["What to do: ", "At kubernetes_deployment_v1.cart"]);
    let one = print("--object deployment/cart");
    assert!(one.contains("\n  + ") && !one.contains("kubectl_manifest."), "{one}");
    assert_eq!(one, print("--object kubernetes_deployment_v1.cart"));
    job.run("kubeplan review plan.json --object nothing").expect_failure("no object that changes is named \"nothing\"");
    job.run("kubeplan review plan.json --full --format json").expect_failure("need --format text");
}
