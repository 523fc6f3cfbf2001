//! Writes the template that kubeplan adds to a chart. Helm runs it before the chart's own, and it prints nothing.
//!
//! It answers the calls that `rewrite` has changed. It also corrects `.Release` and `.Values` in place, which works
//! because all of a chart's templates share those maps.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubeplan_engine::evidence::GUESS;
use serde_json::{Map, Value as Json, json};

use super::rewrite::OUTSIDE_LOOKUP;
use super::{OutsideLookups, Run};
use crate::chart::{Chart, scalar_text};

/// Applies `.fix` to `.map`'s member `.key`. A fix is the digits of an integer, `true` to put back a `null`, `false` to
/// remove a `null`, 0 to remove any other value, or a map of the fixes below.
const CORRECT: &str = r#"
{{- define "kubeplan.correct" }}{{ $value := index .map .key }}
  {{- if kindIs "string" .fix }}{{ if kindIs "float64" $value }}{{ $_ := set .map .key (int64 .fix) }}{{ end }}
  {{- else if kindIs "bool" .fix }}{{ if kindIs "invalid" $value }}
    {{- if .fix }}{{ $_ := set .map .key nil }}{{ else }}{{ $_ := unset .map .key }}{{ end }}{{ end }}
  {{- else if kindIs "float64" .fix }}{{ if not (kindIs "invalid" $value) }}{{ $_ := unset .map .key }}{{ end }}
  {{- else if kindIs "map" $value }}
    {{- range $key, $fix := .fix }}{{ include "kubeplan.correct" (dict "map" $value "key" $key "fix" $fix) }}{{ end }}
  {{- else if kindIs "slice" $value }}{{ $items := list }}{{ $fixes := .fix }}
    {{- range $index, $item := $value }}{{ $box := dict "item" $item }}
      {{- with index $fixes (toString $index) }}{{ include "kubeplan.correct" (dict "map" $box "key" "item" "fix" .) }}{{ end }}
      {{- $items = append $items $box.item }}
    {{- end }}{{ $_ := set .map .key $items }}
  {{- end }}
{{- end }}"#;

/// Helm runs the most deeply nested template first.
pub fn path() -> String {
    format!("templates/{}kubeplan.yaml", "z/".repeat(40))
}

pub fn text(run: &Run<'_>) -> String {
    let revision = if run.is_upgrade { run.release.revision } else { 1 };
    let fixes = literal(&fixes(run.chart, run.values).to_string());
    [
        CORRECT.to_owned(),
        format!(r#"{{{{- define "kubeplan.apis" }}}}{}{{{{ end }}}}"#, api_pattern(run)),
        format!(r#"{{{{- define "kubeplan.lookup" }}}}{}{{{{ end }}}}"#, lookup(run)),
        format!(r#"{{{{- $_ := set .Release "Revision" {revision} }}}}"#),
        format!(r#"{{{{- include "kubeplan.correct" (dict "map" . "key" "Values" "fix" (fromJson {fixes})) }}}}"#),
    ]
    .concat()
}

/// A JSON string is a Go string too.
fn literal(text: &str) -> String {
    Json::from(text).to_string()
}

/// A regular expression for the APIs that the cluster serves.
fn api_pattern(run: &Run<'_>) -> String {
    let mut served: Vec<String> =
        run.release.api_versions.iter().map(|api| regex::escape(api).replace('{', "")).collect();
    // Helm installs the CRDs of `crds/` before it renders.
    for crd in run.live_objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition") {
        let text = |value: &Json| regex::escape(value.as_str().unwrap_or_default());
        for version in crd["spec"]["versions"].as_array().into_iter().flatten() {
            served.push(format!(
                "{}/{}(/{})?",
                text(&crd["spec"]["group"]),
                text(&version["name"]),
                text(&crd["spec"]["names"]["kind"])
            ));
        }
    }
    if run.is_lenient {
        // Any group with a dot, except those of Kubernetes' own `k8s.io` that no add-on defines.
        served.push(r"[^/]*\.([^i/][^/]*|i[^o][^/]*)/.*|[^/]*[^s]\.io/.*|[^/]*[^8]s\.io/.*".into());
        served.push(r"([^/]*x-|gateway\.networking\.|snapshot\.storage\.|autoscaling\.|metrics\.)k8s\.io/.*".into());
    }
    format!("{{{{ {} }}}}", literal(&format!("^({})$", served.join("|"))))
}

/// Prints, as JSON, the live object that the arguments of `lookup` name.
fn lookup(run: &Run<'_>) -> String {
    let mut text = String::from(
        r#"{{ $kind := index . 1 }}{{ $namespace := toString (index . 2) }}{{ $name := toString (index . 3) }}{{ if false }}"#,
    );
    let is_asked_for = |object: &&Json| object["kind"].as_str().is_some_and(|kind| kind != "CustomResourceDefinition");
    for object in run.live_objects.iter().filter(is_asked_for).map(|object| as_stored(object, run)) {
        let [kind, namespace, name] = ["/kind", "/metadata/namespace", "/metadata/name"]
            .map(|pointer| literal(&object.pointer(pointer).and_then(scalar_text).unwrap_or_default()));
        let json = literal(&object.to_string());
        text += &format!(
            r#"{{{{ else if and (eq $kind {kind}) (eq $name {name}) (eq $namespace {namespace} "") }}}}{{{{ {json} }}}}"#
        );
    }
    let otherwise = match run.outside_lookups {
        OutsideLookups::FindNothing => "{}".to_owned(),
        OutsideLookups::FindEmptyObject => {
            let empty = json!({"metadata": {"labels": {}, "annotations": {}}, "data": {}, "spec": {}, "status": {}, "items": []});
            format!("{{{{ {} }}}}", literal(&empty.to_string()))
        }
        OutsideLookups::Stop => format!(r#"{{{{ fail "{OUTSIDE_LOOKUP}" }}}}"#),
    };
    format!("{text}{{{{ else }}}}{otherwise}{{{{ end }}}}")
}

/// The object with what Helm and the API server add to it.
fn as_stored(object: &Json, run: &Run<'_>) -> Json {
    let mut object = object.clone();
    let mut added = json!({"status": {}, "metadata": {
        "uid": GUESS,
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": run.release.name, "meta.helm.sh/release-namespace": run.release.namespace},
    }});
    if object["metadata"]["namespace"].is_null() {
        added["metadata"]["namespace"] = run.release.namespace.as_str().into();
    }
    let in_clear = object.as_object_mut().and_then(|members| members.remove("stringData"));
    for (key, value) in in_clear.iter().filter_map(Json::as_object).flatten() {
        added["data"][key] = BASE64_STANDARD.encode(scalar_text(value).unwrap_or_default()).into();
    }
    merge(&mut object, &added);
    object
}

/// Maps merge by key, and anything else replaces what was there.
pub fn merge(base: &mut Json, over: &Json) {
    match (base, over) {
        (Json::Object(base), Json::Object(over)) => {
            over.iter().for_each(|(key, member)| merge(base.entry(key).or_insert(Json::Null), member));
        }
        (base, over) => *base = over.clone(),
    }
}

/// The values come on standard input, where every number is a float, so the integers of `set` are put back. And Helm 3
/// keeps the `null` defaults of the top chart but not those of a subchart, whereas Helm 4 does the opposite.
fn fixes(chart: &Chart, values: &Json) -> Json {
    let mut fixes = null_defaults(&chart.defaults, values, true);
    add_subchart_fixes(&mut fixes, chart, values, &integers(&values["global"]));
    merge(&mut fixes, &integers(values).unwrap_or(json!({})));
    fixes
}

fn add_subchart_fixes(fixes: &mut Json, chart: &Chart, values: &Json, global: &Option<Json>) {
    for (key, subchart) in chart.keyed_subcharts() {
        let mut given = chart.defaults[key].clone();
        if values[key].is_object() {
            merge(&mut given, &values[key]);
        }
        fixes[key] = null_defaults(&subchart.defaults, &given, false);
        merge(&mut fixes[key], &nulled_by_parent(&chart.defaults[key], &values[key]));
        if let Some(global) = global {
            merge(&mut fixes[key], &json!({"global": global}));
        }
        add_subchart_fixes(&mut fixes[key], subchart, &given, global);
    }
}

fn null_defaults(defaults: &Json, given: &Json, is_kept: bool) -> Json {
    let fix = |(key, default): (&String, &Json)| match default {
        Json::Null if given.get(key).is_none() => Some((key.clone(), Json::Bool(is_kept))),
        Json::Object(_) => {
            Some((key.clone(), null_defaults(default, &given[key], is_kept))).filter(|(_, it)| *it != json!({}))
        }
        _ => None,
    };
    defaults.as_object().into_iter().flatten().filter_map(fix).collect::<Map<_, _>>().into()
}

/// In Helm 3, a parent's `null` default removes the subchart's default.
fn nulled_by_parent(defaults: &Json, given: &Json) -> Json {
    let fix = |(key, default): (&String, &Json)| match default {
        Json::Null if given.get(key).is_none() => Some((key.clone(), 0.into())),
        _ => Some((key.clone(), nulled_by_parent(default, &given[key]))).filter(|(_, it)| *it != json!({})),
    };
    defaults.as_object().into_iter().flatten().filter_map(fix).collect::<Map<_, _>>().into()
}

fn integers(value: &Json) -> Option<Json> {
    let below: Map<String, Json> = match value {
        Json::Number(number) => return number.is_i64().then(|| number.to_string().into()),
        Json::Array(items) => {
            items.iter().enumerate().filter_map(|(at, item)| Some((at.to_string(), integers(item)?))).collect()
        }
        Json::Object(members) => {
            members.iter().filter_map(|(key, member)| Some((key.clone(), integers(member)?))).collect()
        }
        _ => return None,
    };
    (!below.is_empty()).then(|| below.into())
}
