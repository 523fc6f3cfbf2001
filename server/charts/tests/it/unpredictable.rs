//! Charts that draw at random, read the clock, count revisions or look into the cluster.

use kubeplan_engine::report::Severity::Warning;

use crate::support::*;

const KEPT_PASSWORD: &str =
    r#"password: {{ with LOOKUP }}{{ .data.password }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}"#;

fn sized(data: &str) -> Chart {
    Chart::with_settings(&format!("size: {{{{ .Values.size }}}}\n{data}"))
}

fn resize() -> Plan {
    Plan::new_values("size: small", "size: large")
}

const RESIZED: &str = "settings data.size: small -> large";

#[test]
fn a_drawn_field_is_unknown_however_the_function_is_called() {
    let calls = [
        "randAlphaNum 8",
        "8 | randAlpha",
        "randInt 0 2",
        r#"printf "id-%s" uuidv4"#,
        r#"now | date "2006""#,
        r#"date "2006" now"#,
        "now.Year",
        "tpl .Values.text .",
    ];
    for call in calls {
        let defaults = if call.starts_with("tpl") { "text: '{{ randAlpha 9 }}'" } else { "" };
        let job = Job::of(sized(&format!("drawn: {{{{ {call} | quote }}}}")).defaults(defaults));
        job.review(resize()).changes(&[RESIZED, "settings data.drawn: * -> ?"]);
    }
}

#[test]
fn a_random_function_that_is_not_reached_costs_no_run() {
    let mut job = Job::of(sized("{{ if .Values.drawn }}drawn: {{ randAlpha 8 }}{{ end }}"));
    let runs = job.count_helm_runs();
    job.review(resize()).changes(&[RESIZED]);
    assert_eq!(runs(), 2);
}

#[test]
fn the_order_of_a_maps_keys_is_no_change() {
    let chart = sized("plain: {{ keys .Values.map | join \"\" }}\npiped: {{ join \"\" (.Values.map | keys) }}");
    let job = Job::of(chart.defaults("map: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1, h: 1, i: 1, j: 1}"));
    job.review(resize()).changes(&[RESIZED]);
}

#[test]
fn a_password_that_the_chart_looks_up_again_stays() {
    for lookup in [r#"lookup "v1" "Secret" .Release.Namespace "login""#, r#""login" | lookup "v1" "Secret" "prod""#] {
        let login = secret("login", &KEPT_PASSWORD.replace("LOOKUP", lookup));
        Job::of(sized("").template("login", &login)).review_with_each_helm(resize()).changes(&[RESIZED]);
    }
}

#[test]
fn a_chart_may_insist_on_its_own_secret_in_an_upgrade() {
    let data = r#"{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
password: {{ if .Release.IsUpgrade }}{{ required "Give the old password" ($old.data).password }}{{ else }}{{ randAlpha 9 | b64enc }}{{ end }}"#;
    let plan = resize().with(json!({"metadata": {"revision": 4}}));
    Job::of(sized("").template("login", &secret("login", data))).review(plan).changes(&[RESIZED]);
}

#[test]
fn what_a_chart_looks_up_outside_its_release_is_unknown_but_no_change() {
    let zone =
        r#"zone: {{ with lookup "v1" "ConfigMap" "kube-system" "info" }}in-{{ .data.zone }}{{ else }}none{{ end }}"#;
    let job = Job::of(sized(zone));
    job.review(resize()).changes(&[RESIZED]);
    job.review(Plan::install(json!({"values": ["size: small"]}))).has_settings(&["size: small", "zone: ?"]);
}

#[test]
fn a_job_that_is_named_after_the_revision_is_made_anew() {
    let chart = sized("").template("migrate", &job("migrate-{{ .Release.Revision }}"));
    let review = Job::of(chart).review_with_each_helm(resize().with(json!({"metadata": {"revision": 7}})));
    review.changes(&[RESIZED, "delete migrate-7", "create migrate-8"]);
    assert_eq!(review.notes("migrate-8"), "", "the changed value is not its cause");
}

#[test]
fn a_drawn_name_is_unknown() {
    let chart = sized("").template("migrate", &job("migrate-{{ randAlpha 6 | lower }}"));
    Job::of(chart).review(resize()).changes(&[RESIZED, "delete ?", "create ?"]);
}

#[test]
fn the_same_plan_gives_the_same_review() {
    let hook = job("hook-{{ randAlpha 6 | lower }}\n  annotations: {helm.sh/hook: pre-upgrade}");
    let chart = sized("id: {{ uuidv4 }}")
        .template("login", &secret("login", "password: {{ randAlphaNum 20 | b64enc }}"))
        .template("migrate", &job("migrate-{{ randAlpha 6 | lower }}"))
        .template("hook", &hook);
    let job = Job::of(chart);
    let [first, second] = [job.review(resize()), job.review(resize())];
    assert_eq!(first.is_quiet().report, second.report);
}

#[test]
fn a_subchart_and_a_named_template_are_treated_like_the_chart() {
    let helper = r#"{{ define "id" }}{{ $id := randAlpha 9 -}}{{ $id }}{{ end }}"#;
    let base = Chart::empty().named("base").file("templates/_id.tpl", helper);
    let base = base.template("t", &config_map("base", "id: {{ include \"id\" . }}\nrun: r{{ $.Release.Revision }}"));
    let review = Job::of(sized("").subchart(&base)).review_with_each_helm(resize());
    review.changes(&[RESIZED, "base data.id: * -> ?", "base data.run: r1 -> r2"]);
}

#[test]
fn what_the_server_adds_to_a_looked_up_object_causes_no_certain_failure() {
    let review = |action: &str| {
        let data =
            format!("a: '{{{{ with lookup \"v1\" \"Service\" \"prod\" \"a\" }}}}{{{{ {action} }}}}{{{{ end }}}}'");
        let service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {ports: [{port: 80}]}\n";
        let chart = Chart::with_settings(&data).template("a", service);
        Job::of_versions(chart.clone(), chart).review(Plan::new_version())
    };
    review(".status.loadBalancer").is_quiet();
    review(".metadata.uid").has_settings(&["a: ?"]);
    review("gt (first .spec.ports).port 2").finds("render-failure", Warning, "may find what it needs");
}
