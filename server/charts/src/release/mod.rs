//! Renders both sides of one release, and asks the further questions that only more renders can answer.
//!
//! `side` renders one side, with the probes for its hidden and unknown fields, for which `stand_ins` makes other values.
//! `refusal` judges whether a failure is certain, and `message` hides the secrets in it. `unused` finds the values that the
//! chart does not read, and `causes` sets each changed value back to see what that value does. `installed` puts
//! what Helm has really installed in place of the old side.

mod causes;
mod compare;
mod installed;
mod message;
mod refusal;
mod side;
mod stand_ins;
mod unused;
mod value_paths;

use std::sync::Arc;

use kubeplan_engine::evidence::cluster::InstalledRelease;
use kubeplan_engine::evidence::{Purpose, ReleaseRequest, Rendering};
use kubeplan_engine::report::code;

use crate::chart::Chart;
use crate::missing::{Missing, Result, missing};
use crate::source::{Deployed, Sources};
use crate::template::{Helm, leaves_out_schema, merge};
use side::Side;

const ASSUMED: &str = "Git does not have the deployed version of this local chart, so the old objects are rendered from the \
    chart on the disk. An edit to the chart's own files does not show.";
const LOOKS_OUTSIDE: &str = "The chart looks up objects outside the release, so the old objects are rendered too, and not \
    taken from the cluster.";
const LOOKED_UP: &str = "The chart looks up objects outside the release. What it finds there can show as removed or \
    changed, though the apply keeps it.";
const OLD_CHART_GONE: &str = "The deployed version of the chart cannot be fetched. The old objects come from the cluster, but \
    an edit to the chart's `crds/` folder does not show.";
const PARTIAL: &str = "The plan does not hold all of the release's new values. The objects are rendered as if those did not \
    change, so the apply may differ.";
const GUESSED: &str = "The objects are rendered with a guess for each value that is known only after apply, and the chart \
    accepts no other guess. The apply may differ in any field that depends on such a value.";
const NO_SCHEMA: &str = "The values are not checked against a `values.schema.json` that refers to a file or a URL.";

/// `None` if the review needs nothing of this release.
pub fn render(request: &ReleaseRequest, sources: &Sources, helm: &Helm<'_>) -> Option<Rendering> {
    let mut rendering = Rendering::default();
    if request.new.is_none() && request.purpose != Purpose::Change {
        rendering.is_edit_ignored = is_edit_ignored(request, sources, helm).unwrap_or(false);
    }
    if request.purpose == Purpose::LocalEdits && !rendering.is_edit_ignored {
        return None;
    }
    rendering.missing = both_sides(request, request.installed.as_ref(), sources, helm, &mut rendering).err();
    // The installed objects hold what `lookup` has found, and the new render does not. That would read as a change.
    if request.installed.is_some() && rendering.new.as_ref().is_some_and(|new| new.looks_outside) {
        let mut of_chart = Rendering { notes: vec![LOOKS_OUTSIDE.into()], ..Rendering::default() };
        if both_sides(request, None, sources, helm, &mut of_chart).is_ok() {
            return Some(of_chart);
        }
        rendering.notes.push(LOOKED_UP.into());
    }
    Some(rendering)
}

fn both_sides(
    request: &ReleaseRequest,
    installed: Option<&InstalledRelease>,
    sources: &Sources,
    helm: &Helm<'_>,
    rendering: &mut Rendering,
) -> Result<()> {
    let (deployed, planned) = std::thread::scope(|scope| {
        let planned = scope.spawn(|| request.new.as_ref().map(|new| sources.planned(&new.chart)).transpose());
        let new_source = request.new.as_ref().map(|new| &new.chart);
        (
            request.old.as_ref().map(|old| sources.deployed(old, new_source)).transpose(),
            planned.join().expect("fetching does not panic"),
        )
    });
    let planned = planned?;
    // The installed objects take the place of this render, which then only shows what to hide in them.
    let stand_in =
        planned.clone().filter(|_| installed.is_some() && request.new.as_ref().is_some_and(|new| !new.reuses_defaults));
    let deployed = deployed.or_else(|missing| {
        let chart = stand_in.ok_or(missing)?;
        rendering.notes.push(OLD_CHART_GONE.into());
        Ok(Some(Deployed { chart, is_assumed: true, is_edited_here: false }))
    });
    let old = deployed.and_then(|deployed| {
        let Some((Deployed { chart, is_assumed, .. }, release)) = deployed.zip(request.old.as_ref()) else {
            return Ok(None);
        };
        let is_assumed_for_diff = is_assumed && request.new.is_some() && installed.is_none();
        rendering.notes.extend(is_assumed_for_diff.then(|| ASSUMED.to_owned()));
        let mut old = Side::new(request, release, chart, None, sources, helm);
        let mut manifest = old.render_deployed()?.map_err(|message| not_rendered(&old, &message))?;
        if let Some(installed) = installed {
            installed::replace_render(&mut manifest, &mut old, installed, is_assumed);
        }
        rendering.old = Some(manifest);
        Ok(Some(old))
    });
    let old = old.or_else(|missing| {
        rendering.old =
            Some(installed.and_then(|installed| installed::without_render(request, installed)).ok_or(missing)?);
        Ok(None)
    });
    // A chart that refuses its new values is worth reporting even if the old side is missing.
    if let Some((chart, release)) = planned.zip(request.new.as_ref()) {
        let old = old.as_ref().ok().and_then(Option::as_ref);
        let chart = match old.filter(|_| release.reuses_defaults) {
            Some(old) => Arc::new(with_defaults_of(&chart, &old.chart)),
            None => chart,
        };
        let mut new = Side::new(request, release, chart, old, sources, helm);
        let is_old_missing = old.is_none() && request.old.is_some();
        (rendering.new, rendering.failure) = refusal::render_planned(&mut new, is_old_missing)?;
        if let Some(manifest) = &rendering.new {
            let notes = [
                (release.is_partial, PARTIAL),
                (new.has_fixed_guesses, GUESSED),
                (leaves_out_schema(&new.chart), NO_SCHEMA),
            ];
            rendering.notes.extend(notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()));
            rendering.unused_values = unused::find(&new, manifest)?;
            rendering.causes = causes::find(&new, manifest)?;
        }
    }
    old.map(drop)
}

fn not_rendered(deployed: &Side<'_>, message: &str) -> Missing {
    let message = code(message::without_secrets(deployed, message));
    match deployed.release.is_partial {
        true => missing(
            format!(
                "the deployed chart does not render without the values of `set_wo`, which no plan holds: {message}"
            ),
            "Keep that value in a Secret of its own and give the chart its name, or compare the objects by hand.",
        ),
        false => missing(
            format!("the deployed chart does not render without the cluster: {message}"),
            "If the chart asks for an API or a version, state `api_versions` and `kubernetes_version` in `kubeplan.yml`.",
        ),
    }
}

/// Under `reuse_values`, Helm puts all the defaults of the old chart and its subcharts in place of the new chart's.
fn with_defaults_of(chart: &Chart, old: &Chart) -> Chart {
    fn all_defaults(chart: &Chart) -> serde_json::Value {
        let of_subcharts =
            chart.keyed_subcharts().into_iter().map(|(key, subchart)| (key.to_owned(), all_defaults(subchart)));
        let mut defaults = serde_json::Value::Object(of_subcharts.collect());
        if chart.defaults.is_object() {
            merge(&mut defaults, &chart.defaults);
        }
        defaults
    }
    let mut chart = Chart { defaults: all_defaults(old), ..chart.clone() };
    chart.files.insert("values.yaml".into(), chart.defaults.to_string().into_bytes().into());
    chart
}

/// Whether this branch edits the local chart of an unchanged release in a way that changes its objects.
fn is_edit_ignored(request: &ReleaseRequest, sources: &Sources, helm: &Helm<'_>) -> Result<bool> {
    let Some(release) =
        request.old.as_ref().filter(|old| sources.local_path(&old.chart).is_some_and(|path| path.exists()))
    else {
        return Ok(false);
    };
    let (deployed, on_disk) = (sources.deployed(release, None)?, sources.planned(&release.chart)?);
    if !deployed.is_edited_here || deployed.chart.has_same_files(&on_disk) {
        return Ok(false);
    }
    let rendered = |chart| Side::new(request, release, chart, None, sources, helm).render_deployed();
    Ok(match (rendered(deployed.chart)?, rendered(on_disk)?) {
        (Ok(old), Ok(new)) => compare::differs(&old, &new.text),
        (old, _) => old.is_ok(),
    })
}
