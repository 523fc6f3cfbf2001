//! `unused-value`: a key that the chart never reads, and the good keys that look like one.

use kubeplan_engine::report::Severity::Warning;

use crate::support::*;

const RULE: &str = "unused-value";

fn chart() -> Chart {
    let data = r#"tag: {{ .Values.image.tag }}
undeclared: a{{ .Values.undeclared }}
mode: a{{ if eq (toString .Values.mode) "fast" }}fast{{ end }}
dashed: a{{ index .Values "with-dash" }}
{{- with .Values.probe }}
path: a{{ .path }}
{{- end }}
{{- if .Values.ingress.enabled }}
host: {{ .Values.ingress.host }}
extra: {{ toYaml .Values.ingress.annotations | quote }}
limits: {{ toYaml .Values.resources | quote }}
{{- end }}"#;
    let base = Chart::empty().named("base").defaults("replicas: 1");
    Chart::with_settings(data)
        .defaults(
            "{image: {tag: v1}, persistence: {enabled: false}, ingress: {enabled: false, annotations: {}}, \
             resources: {limits: {cpu: 1}}, probe: {port: 80}}",
        )
        .template("data", &format!("{{{{ if .Values.persistence.enabled }}}}\n{}{{{{ end }}}}", claim("data")))
        .file("templates/NOTES.txt", "{{ .Values.greeting }}")
        .file("values.schema.json", r#"{"properties": {"inSchema": {}}}"#)
        .metadata("dependencies: [{name: base, version: 1.0.0, alias: cache, condition: cache.enabled}]")
        .subchart(&base.template("t", &config_map("base", "replicas: '{{ .Values.replicas }}'")))
}

fn install(values: &str) -> Review {
    Job::of(chart()).review(Plan::install(json!({"values": [values]})))
}

#[test]
fn a_misspelled_key_is_named_beside_what_it_deletes() {
    let review =
        Job::of(chart()).review(Plan::new_values("persistence: {enabled: true}", "persistance: {enabled: true}"));
    review.changes(&["delete data"]).finds(RULE, Warning, "`persistance`, which its chart never reads");
    review.finds(RULE, Warning, "You probably mean `persistence`");
}

#[test]
fn a_key_may_be_wrong_at_any_depth_or_in_its_place() {
    install("{image: {tga: v2}, cache: {replica: 2}, tag: v2, nonsense: 1}")
        .finds(RULE, Warning, "mean `image.tag`")
        .finds(RULE, Warning, "mean `cache.replicas`")
        .finds(RULE, Warning, "sets `tag`")
        .finds(RULE, Warning, "sets `nonsense`");
}

#[test]
fn a_key_that_the_new_version_drops_is_named() {
    let with =
        |key: &str| Chart::with_settings(&format!("n: '{{{{ .Values.{key} }}}}'")).defaults(&format!("{key}: 1"));
    let review = Job::of_versions(with("replicas"), with("replicaCount"))
        .review(Plan::new_version().with(json!({"values": ["replicas: 3"]})));
    review.finds(RULE, Warning, "no longer reads").finds(RULE, Warning, "mean `replicaCount`");
}

#[test]
fn a_key_that_was_unused_before_is_no_news() {
    Job::of(chart()).review(Plan::new_values("nonsense: 1", "{nonsense: 1, image: {tag: v2}}")).is_quiet();
}

#[test]
fn no_good_value_is_accused() {
    install(
        "
image: {tag: v1}                          # The default.
ingress:
  host: shop.example.com                  # Under a switch that is off.
  annotations: {example.com/any: x}       # In a free-form map.
resources: {requests: {memory: 1Gi}}      # In a map that is printed whole.
greeting: Hello                           # Only in NOTES.txt.
mode: slow                                # Misses a comparison.
undeclared: ''                            # Not in values.yaml.
with-dash: ''                             # Read with `index`.
probe: {path: ''}                         # Read inside `with`.
inSchema: 1
global: {region: east}
cache: {enabled: true, replicas: 1}       # A condition, and a subchart under its alias.
x-shared: &shared {a: b}
",
    )
    .is_quiet()
    .has_effects(&["create settings", "create base"]);
}

#[test]
fn a_key_that_only_a_render_proves_to_be_read_is_not_accused() {
    let job = Job::of(Chart::with_settings(r#"a: {{ get .Values (print "com" "puted") }}"#));
    let review = job.review(Plan::install(json!({"values": ["{computed: x, nonsense: x}"]})));
    review.finds(RULE, Warning, "sets `nonsense`");
    assert_eq!(review.report.findings.iter().filter(|finding| finding.rule == RULE).count(), 1, "{review}");
}

#[test]
fn a_random_field_does_not_hide_an_unused_key() {
    let job = Job::of(Chart::with_settings("id: {{ uuidv4 }}"));
    job.review(Plan::install(json!({"values": ["nonsense: 1"]}))).finds(RULE, Warning, "sets `nonsense`");
}

#[test]
fn a_key_that_reaches_a_template_by_a_detour_is_not_accused() {
    let library = Chart::empty().named("common").metadata("type: library").file(
        "templates/_all.tpl",
        r#"{{ define "common.name" }}{{ .Values.nameOverride }}{{ end }}{{ define "common.tag" }}{{ .digest }}{{ end }}"#,
    );
    let data = r#"a: b
{{- if .Values.on }}
name: {{ include "common.name" . }}
tag: {{ include "common.tag" .Values.image }}
{{- $server := .Values.server }}
port: {{ $server.tls.port }}
file: {{ tpl (.Files.Get "files/conf") . }}
text: {{ tpl .Values.text . }}
{{- range .Values.workers }}{{ .queue }}{{ end }}
{{- end }}"#;
    let chart = Chart::with_settings(data)
        .defaults(
            "{'on': false, image: {tag: v1}, server: {host: a}, text: '{{ .Values.inDefault }}', workers: {main: {}}}",
        )
        .file("files/conf", "{{ .Values.inFile }}")
        .subchart(&library);
    let values = "{nameOverride: a, image: {digest: a}, server: {tls: {port: 1}}, inFile: a, inDefault: a, \
                  workers: {mail: {queue: a}}}";
    Job::of(chart).review(Plan::install(json!({"values": [values]}))).is_quiet();
}

#[test]
fn a_map_that_is_printed_through_a_variable_has_free_keys_and_a_dotted_key_is_to_be_nested() {
    let data = "a: b\n{{- if .Values.on }}{{- $all := .Values.config }}\n{{ toYaml $all }}{{ end }}";
    let job = Job::of(Chart::with_settings(data).defaults("{on: false, config: {level: 1}, disk: {size: 1}}"));
    job.review(Plan::install(json!({"values": ["config: {queue: a}"]}))).is_quiet();
    job.review(Plan::install(json!({"values": ["disk.size: 2"]}))).finds("unused-value", Warning, "a key of its own");
}
