//! Renders the planned side, and judges a failure. It is certain only if the chart refuses whatever the cluster has, and
//! whatever the unknown values turn out to be.

use kubeplan_engine::evidence::{Manifest, RenderFailure};

use super::message::without_secrets;
use super::side::Side;
use crate::missing::Result;
use crate::template::Run;

/// How far from the assumed version of Kubernetes a chart is tried, when the team has stated none.
const OTHER_VERSIONS: [i32; 2] = [-6, 4];

const NEEDS_CLUSTER: &str = "The chart renders if the cluster has the API or the version that it asks for. To settle that, \
    state `api_versions` and `kubernetes_version` in `kubeplan.yml`.";
const NEEDS_PATCH: &str = "The chart asks for a patch version of Kubernetes, which the cluster may have.";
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
    if is_schema_error {
        // Each line names one value. A line that is about a guess says nothing of the real value.
        let is_about_guess = |line: &str| {
            side.release.unknown.iter().any(|it| line.contains(it) || line.contains(&it[1..].replace('/', ".")))
        };
        let mut lines = message.lines().filter(|line| line.starts_with("- ")).peekable();
        if lines.peek().is_some() && lines.all(|line| is_about_guess(line) || misses_null_default(side, line)) {
            side.checks_schemas = false;
            return render_planned(side, is_old_missing);
        }
    }
    let is_version_stated = side.request.stated_kubernetes_version.is_some();
    if message.contains("requires kubeVersion") && is_version_stated {
        let asks_for_patch = names_patch_of(side.request.kubernetes_version, &message);
        return Ok((None, failure(asks_for_patch.then_some(NEEDS_PATCH))));
    }
    if !is_schema_error && !side.request.has_exact_apis && !std::mem::replace(&mut side.is_lenient, true) {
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
        for values in side.other_guesses() {
            depends_on_values |= !is_same_with(&side.run(&values))?;
        }
        // No guess may be among the few values that a chart allows.
        depends_on_values |=
            side.release.unknown.iter().any(|it| message.contains(it.rsplit('/').next().unwrap_or_default()));
    }
    // What `lookup` finds here lacks the server's fields, and has floats for integers. Only `fail` and `required` are meant.
    let trips_on_lookup = !is_schema_error
        && !message.contains("execution error at")
        && side.chart.mentions("lookup")
        && !is_same_with(&Run { live_objects: &[], ..side.run(&side.values) })?;
    let depends_on_objects = looks_outside && !is_schema_error || trips_on_lookup;
    let doubt = depends_on_values.then_some(NEEDS_VALUES).or(depends_on_objects.then_some(NEEDS_OBJECTS));
    Ok((None, failure(doubt)))
}

/// Helm 4 drops a `null` default before it checks the schema, and the provider's Helm 3 does not. The line is such as
/// `- at '/image': missing property 'tag'`.
fn misses_null_default(side: &Side<'_>, line: &str) -> bool {
    let mut quoted = line.split('\'').skip(1).step_by(2);
    let parent = quoted.next().unwrap_or_default();
    let is_null_default = |key: &str| {
        let pointer = format!("{parent}/{key}");
        side.chart.defaults.pointer(&pointer).is_some_and(|it| it.is_null()) && side.values.pointer(&pointer).is_none()
    };
    line.contains("': missing propert") && quoted.all(is_null_default)
}

/// Whether the message has a version such as `1.30.2` for the minor version 30. A chart is rendered for `1.30.0`.
fn names_patch_of(minor: u32, message: &str) -> bool {
    message.split(&format!("1.{minor}.")).skip(1).any(|rest| rest.starts_with(|digit| ('1'..='9').contains(&digit)))
}
