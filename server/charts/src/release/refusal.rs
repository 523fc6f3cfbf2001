//! Renders the planned side, and judges a failure. It is certain only if the chart refuses whatever the cluster has, and
//! whatever the unknown values turn out to be.

use std::collections::HashSet;

use kubeplan_engine::evidence::{Manifest, RenderFailure};
use kubeplan_engine::report::code;

use super::side::Side;
use super::stand_ins;
use crate::chart::Chart;
use crate::missing::Result;
use crate::template::Run;

const HIDDEN: &str = kubeplan_engine::report::HIDDEN_PART;
const MAX_LINES: usize = 8;
/// How far from the assumed version of Kubernetes a chart is tried, when the team has stated none.
const OTHER_VERSIONS: [i32; 2] = [-6, 4];

const NEEDS_CLUSTER: &str = "The chart renders if the cluster has the API or the version that it asks for. To settle that, \
    state `api_versions` and `kubernetes_version` in `kubeplan.yml`.";
const NEEDS_VALUES: &str = "Some of the release's values are not in the plan, and the chart may accept them.";
const NEEDS_OBJECTS: &str = "The chart looks up objects in the cluster, and may find what it needs there.";

/// A failure that is in doubt may come with the manifest that the apply has if it succeeds.
pub fn render_planned(side: &mut Side<'_>, is_old_missing: bool) -> Result<(Option<Manifest>, Option<RenderFailure>)> {
    let message = match side.render(false)? {
        Ok(manifest) => return Ok((Some(manifest), None)),
        Err(message) => message,
    };
    let shown = without_secrets(side, &message);
    let failure = |doubt: Option<&str>| Some(RenderFailure { message: shown.clone(), doubt: doubt.map(str::to_owned) });
    let looks_outside = side.looks_outside || is_old_missing && side.chart.mentions("lookup");

    let is_schema_error = message.contains("specifications of the schema");
    if is_schema_error && !side.release.unknown.is_empty() {
        // Each line names one value. A line that is about a guess says nothing of the real value.
        let is_about_guess = |line: &str| {
            side.release.unknown.iter().any(|it| line.contains(it) || line.contains(&it[1..].replace('/', ".")))
        };
        if message.lines().filter(|line| line.starts_with("- ")).all(is_about_guess) {
            side.checks_schemas = false;
            return render_planned(side, is_old_missing);
        }
    }
    let is_version_stated = side.request.stated_kubernetes_version.is_some();
    if message.contains("requires kubeVersion") && is_version_stated {
        return Ok((None, failure(None)));
    }
    if !is_schema_error && !std::mem::replace(&mut side.is_lenient, true) {
        if let Ok(manifest) = side.render(false)? {
            return Ok((Some(manifest), failure(Some(NEEDS_CLUSTER))));
        }
        side.is_lenient = false;
    }
    let is_same_with = |run: &Run<'_>| {
        Ok(side.template(&Run { checks_schemas: side.checks_schemas, ..*run })?.err().as_ref() == Some(&message))
    };
    if !is_version_stated && !is_schema_error && side.chart.mentions("KubeVersion") {
        for step in OTHER_VERSIONS {
            let kubernetes_version = side.request.kubernetes_version.saturating_add_signed(step);
            if side.template(&Run { kubernetes_version, ..side.run(&side.values) })?.is_ok() {
                return Ok((None, failure(Some(NEEDS_CLUSTER))));
            }
        }
    }
    let mut depends_on_values = side.release.is_partial;
    if !side.release.unknown.is_empty() && !is_schema_error {
        for values in stand_ins::other_guesses(&side.values, side.release) {
            depends_on_values |= !is_same_with(&side.run(&values))?;
        }
        // No guess may be among the few values that a chart allows.
        depends_on_values |=
            side.release.unknown.iter().any(|it| message.contains(it.rsplit('/').next().unwrap_or_default()));
    }
    let doubt =
        depends_on_values.then_some(NEEDS_VALUES).or((looks_outside && !is_schema_error).then_some(NEEDS_OBJECTS));
    Ok((None, failure(doubt)))
}

/// Helm's message, for the middle of a sentence.
pub fn quoted(side: &Side<'_>, message: &str) -> String {
    code(without_secrets(side, message))
}

/// A message may quote a hidden value, or anything that a template has made of one. So a word stays only if Helm also says
/// it for other secrets, or if the chart has it, or if it is plain English.
fn without_secrets(side: &Side<'_>, message: &str) -> String {
    let mut message = message.lines().take(MAX_LINES).collect::<Vec<_>>().join("\n");
    let (values, pairs) = stand_ins::with_other_secrets(&side.values, side.release, &side.chart);
    let finds_secrets = side.chart.mentions("lookup") && side.old.is_some();
    if pairs.is_empty() && !finds_secrets {
        return message;
    }
    let probe = side.template(&Run { checks_schemas: side.checks_schemas, ..side.secret_run(&values) });
    let probed = probe.ok().and_then(|rendered| rendered.err()).unwrap_or_default();
    if probed.starts_with(&message) && !pairs.iter().any(|(secret, _)| secret.len() > 3 && message.contains(secret)) {
        return message;
    }
    for (secret, _) in pairs.iter().filter(|(secret, _)| secret.len() > 3) {
        message = message.replace(secret, "\0");
    }
    let is_separator = |character: char| !character.is_alphanumeric();
    let texts = side.chart.with_descendants().into_iter().flat_map(Chart::texts);
    let of_chart = texts.filter(|(path, _)| !path.starts_with("crds/")).flat_map(|(path, text)| [path, text]);
    let public: HashSet<&str> = of_chart.flat_map(|text| text.split(is_separator)).collect();
    let steady: HashSet<&str> = probed.split(is_separator).collect();
    let secret: HashSet<&str> = pairs.iter().flat_map(|(secret, _)| secret.split(is_separator)).collect();
    let word = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        let is_english = word.len() <= 14 && word.bytes().all(|byte| byte.is_ascii_lowercase());
        let is_shown = word.is_empty()
            || steady.contains(word)
            || !secret.contains(word) && (public.contains(word) || probed.is_empty() && is_english);
        if is_shown { piece.to_owned() } else { piece.replacen(word, "\0", 1) }
    };
    message.split_inclusive(is_separator).map(word).collect::<String>().replace('\0', HIDDEN)
}
