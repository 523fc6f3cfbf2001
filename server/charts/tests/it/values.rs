//! A chart gets the values that the provider, with its Helm 3, would give it.

use kubeplan_engine::report::Severity::{Danger, Warning};

use crate::support::*;

/// A chart that prints each of its values.
fn printer() -> Chart {
    Chart::with_settings("{{- range $key, $value := .Values }}\n{{ $key }}: {{ print $value | quote }}\n{{- end }}")
}

#[test]
fn ci_has_both_major_versions_of_helm() {
    let needed = if std::env::var_os("CI").is_some() { 2 } else { 1 };
    assert!(helms().len() >= needed, "CI must test with Helm 3 and Helm 4. Run scripts/install-helm.");
}

#[test]
fn later_values_win_and_maps_merge() {
    let plan = Plan::install(json!({
        "values": ["{a: first, b: first, c: first, map: {x: 1}, list: [1, 2]}", "", "{b: second, map: {z: 2}, list: [3]}"],
        "set": set(&[("c", "set"), ("d", "set")]),
        "set_list": [{"name": "d", "value": ["one,two", "three"]}],
    }));
    Job::of(printer().defaults("{a: default, e: default, map: {w: 0}}")).review_with_each_helm(plan).has_settings(&[
        "a: first",
        "b: second",
        "c: set",
        "d: [one two three]",
        "e: default",
        "list: [3]",
        "map: map[w:0 x:1 z:2]",
    ]);
}

#[test]
fn a_number_from_set_is_an_integer_and_one_from_a_file_is_a_float() {
    let subchart =
        Chart::empty().named("base").template("t", &config_map("n{{ .Values.global.n }}-{{ .Values.n }}", "a: b"));
    let numbers = ["set", "list[0].n", "global.n", "base.n"].map(|name| (name, "1000000"));
    let plan = Plan::install(json!({"values": ["file: 1000000"], "set": set(&numbers)}));
    let chart = Chart::with_settings("all: '{{ .Values.file }} {{ .Values.set }} {{ (first .Values.list).n }}'");
    let review = Job::of(chart.subchart(&subchart)).review_with_each_helm(plan);
    review.has_settings(&["all: 1e+06 1000000 1000000"]).has_effects(&["create settings", "create n1000000-1000000"]);
}

#[test]
fn the_type_of_set_decides_what_a_text_is() {
    let entry = |name: &str, typing: &str, value: &str| json!({"name": name, "type": typing, "value": value});
    let entries = [entry("a", "auto", "true"), entry("b", "string", "true"), entry("c.d", "literal", "[1, 2]")];
    let chart =
        Chart::with_settings("{{- range $key, $value := .Values }}\n{{ $key }}: a {{ kindOf $value }}\n{{- end }}");
    let review = Job::of(chart).review(Plan::install(json!({"set": entries})));
    review.has_settings(&["a: a bool", "b: a string", "c.d: a slice"]);
}

#[test]
fn unusual_text_reaches_the_chart_unchanged() {
    let text = "tab\t \"q\" \\ é 🙂 \u{85} \u{2028} {{ x }}";
    let chart = Chart::with_settings("length: '{{ len .Values.text }}'");
    let plan = Plan::install(json!({"values": [r#"text: "tab\t \"q\" \\ é 🙂 \x85 \u2028 {{ x }}""#]}));
    Job::of(chart).review_with_each_helm(plan).has_settings(&[&format!("length: {}", text.len())]);
}

#[test]
fn nulls_are_kept_and_dropped_as_in_helm_3() {
    let keys = |of: &str| format!("{{{{ range $key, $_ := {of} }}}}{{{{ $key }}}} {{{{ end }}}}");
    let data = format!("top: {}\nmap: {}\nbase: {}", keys(".Values"), keys(".Values.map"), keys(".Values.base.map"));
    let defaults = "{empty: null, removed: 1, map: {empty: null, removed: 1, kept: 1}}";
    let chart =
        Chart::with_settings(&data).defaults(defaults).subchart(&Chart::empty().named("base").defaults(defaults));
    let values = "{removed: null, extra: null, map: {removed: null, extra: null}, base: {map: {removed: null}}}";
    Job::of(chart).review_with_each_helm(Plan::install(json!({"values": [values]}))).has_settings(&[
        "top: base empty extra map",
        "map: empty extra kept",
        "base: kept",
    ]);
}

#[test]
fn reuse_values_keeps_the_old_values_and_the_old_defaults_unless_they_are_reset() {
    let job = Job::of_versions(printer().defaults("image: old"), printer().defaults("image: new"));
    let plan = || {
        let after = json!({"version": "2.0.0", "set": set(&[("b", "new")])});
        Plan::upgrade(json!({"set": set(&[("a", "1000000")])}), after).with(json!({"reuse_values": true}))
    };
    // Helm stores values as JSON, so an integer comes back as a float.
    job.review(plan()).has_settings(&["a: 1e+06", "b: new", "image: old"]);
    job.review(plan().with(json!({"reset_values": true}))).has_settings(&["b: new", "image: new"]);
}

#[test]
fn an_upgrade_with_no_values_keeps_the_old_ones() {
    let job = Job::of(printer().defaults("a: default"));
    job.review(Plan::new_values("a: own", "")).changes(&[]);
    job.review(Plan::new_values("a: own", "").with(json!({"reset_values": true})))
        .changes(&["settings data.a: own -> default"]);
}

#[test]
fn the_old_side_has_the_values_that_are_deployed() {
    let before = json!({"values": ["a: code"], "metadata": {"values": r#"{"a": "by-hand"}"#}});
    let review = Job::of(printer()).review(Plan::upgrade(before, json!({"values": ["a: new"]})).of_provider_2());
    review.changes(&["settings data.a: by-hand -> new"]);
}

#[test]
fn an_imported_release_has_neither_a_repository_nor_values_in_its_state() {
    let job = Job::of(printer());
    let plan = || {
        let before = json!({"repository": null, "metadata": {"values": r#"{"a": "old", "b": "same"}"#}});
        Plan::upgrade(before, json!({"values": ["{a: new, b: same}"]}))
    };
    job.review(plan().imported()).changes(&["settings data.a: old -> new"]);
    // After `terraform import`, the plan does not say that there was one.
    job.review(plan()).changes(&["settings data.a: old -> new"]);
}

#[test]
fn provider_2_drops_empty_items_and_has_its_own_helm() {
    let chart =
        Chart::with_settings("helm: {{ .Capabilities.HelmVersion.Version }}\nlist: {{ join \"+\" .Values.list }}");
    let plan = Plan::install(json!({"set_list": [{"name": "list", "value": ["a", "", "b"]}]}));
    let plan = plan.with(json!({"postrender": [], "set": [], "values": []})).of_provider_2();
    Job::of(chart).review_with_each_helm(plan).has_settings(&["helm: v3.15", "list: a+b"]);
}

#[test]
fn an_unknown_value_makes_only_its_own_fields_unknown() {
    let data = "url: https://{{ .Values.host }}/\nport: '{{ int .Values.port }}'\nsize: {{ .Values.size }}";
    let job = Job::of(Chart::with_settings(data));
    let after = json!({"set": set(&[("host", UNKNOWN), ("port", UNKNOWN), ("size", "large")])});
    job.review(Plan::install(after.clone())).has_settings(&["url: ?", "port: ?", "size: large"]).is_quiet();
    let before = json!({"set": set(&[("host", "a"), ("port", "80"), ("size", "large")])});
    job.review(Plan::upgrade(before, after))
        .changes(&["settings data.url: https://a/ -> ?", "settings data.port: 80 -> ?"]);
}

#[test]
fn an_object_that_depends_on_an_unknown_switch_is_named() {
    let chart = Chart::empty()
        .template("data", &format!("{{{{ if .Values.keep }}}}\n{}{{{{ end }}}}", claim("data")))
        .template("other", &format!("{{{{ if not .Values.keep }}}}\n{}{{{{ end }}}}", config_map("other", "a: b")));
    let plan = Plan::upgrade(json!({"set": set(&[("keep", "true")])}), json!({"set": set(&[("keep", UNKNOWN)])}));
    Job::of(chart)
        .review(plan)
        .notes_on("shop", "`PersistentVolumeClaim data` and the objects of `shop/templates/other.yaml`");
}

#[test]
fn a_guess_that_cannot_be_varied_is_not_passed_off_as_known() {
    let chart = Chart::with_settings(r#"mode: {{ if ne .Values.mode "a" }}{{ fail "no" }}{{ end }}{{ .Values.mode }}"#);
    let review = Job::of(chart.defaults("mode: a")).review(Plan::install(json!({"set": set(&[("mode", UNKNOWN)])})));
    review.is_quiet().notes_on("shop", "may differ");
}

#[test]
fn an_unknown_entry_of_values_is_taken_to_stay_and_the_review_says_so() {
    let plan = Plan::upgrade(json!({"values": ["a: old", "b: old"]}), json!({"values": [UNKNOWN, "b: new"]}));
    let review = Job::of(printer()).review(plan);
    review.changes(&["settings data.b: old -> new"]).notes_on("shop", "may differ");
}

#[test]
fn a_namespace_that_is_unknown_is_not_taken_for_the_default_one() {
    let taken =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "default"}});
    let job = Job::of(Chart::with_settings("host: web.{{ .Release.Namespace }}.svc"));
    let review = job.review(Plan::install(json!({"namespace": UNKNOWN})).and("create", taken));
    review.has_settings(&["host: ?"]).has_effects(&["create settings"]).lacks("name-collision").lacks("two-owners");
}

#[test]
fn a_parents_null_default_removes_a_subcharts_default_and_satisfies_a_schema() {
    let base =
        Chart::with_settings("keys: {{ keys .Values.map | join \"+\" }}").named("base").defaults("map: {a: 1, b: 1}");
    let chart = Chart::empty().defaults("{empty: null, base: {map: {a: null}}}").subchart(&base);
    let chart = chart.file("values.schema.json", r#"{"required": ["empty"]}"#);
    Job::of(chart).review_with_each_helm(Plan::install(json!({}))).has_settings(&["keys: b"]).is_quiet();
}

#[test]
fn an_upgrade_drops_write_only_values_unless_their_revision_rises() {
    let review = |revision: u8| {
        let side = |revision: u8, tag| json!({"set_wo_revision": revision, "set": set(&[("a", tag)])});
        Job::of(printer()).review(Plan::upgrade(side(1, "old"), side(revision, "new")))
    };
    review(1).finds("change-ignored", Danger, "Set `set_wo_revision = 2`");
    review(2).lacks("change-ignored");
}

#[test]
fn an_unknown_value_is_tried_as_the_text_that_the_chart_compares_it_with() {
    let chart = Chart::empty()
        .template("data", &format!("{{{{ if ne .Values.storage \"s3\" }}}}\n{}{{{{ end }}}}", claim("data")));
    let plan = Plan::upgrade(json!({"set": set(&[("storage", "disk")])}), json!({"set": set(&[("storage", UNKNOWN)])}));
    Job::of(chart).review(plan).notes_on("shop", "Whether the release has `PersistentVolumeClaim data` depends");
}

#[test]
fn an_unknown_document_may_hold_what_an_object_lacks() {
    let service =
        "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {ports: [{name: a, port: {{ .Values.port }} }]}\n";
    let review = Job::of(Chart::empty().template("a", service)).review(Plan::install(json!({"values": [UNKNOWN]})));
    review.finds("invalid-object", Warning, "known only after apply, and may change that");
}
