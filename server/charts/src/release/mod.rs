//! Renders both sides of one release, and asks the further questions that only more renders can answer.
//!
//! `side` renders one side, with the probes for its hidden and unknown fields, for which `stand_ins` makes other values.
//! `refusal` judges whether a failure is certain. `unused` finds the values that the chart does not read, and `causes`
//! sets each changed value back to see what that value does.

mod causes;
mod refusal;
mod side;
mod stand_ins;
mod unused;
mod value_paths;

use std::sync::Arc;

use kubeplan_engine::evidence::{Purpose, ReleaseRequest, Rendering};

use crate::chart::Chart;
use crate::missing::{Result, missing};
use crate::source::{Deployed, Sources};
use crate::template::{Helm, merge};
use side::Side;

const ASSUMED: &str = "Git does not have the deployed version of this local chart, so the old objects are rendered from the \
    chart on the disk. An edit to the chart's own files does not show.";

/// `None` if the review needs nothing of this release.
pub fn render(request: &ReleaseRequest, sources: &Sources, helm: &Helm<'_>) -> Option<Rendering> {
    let mut rendering = Rendering::default();
    if request.new.is_none() && request.purpose != Purpose::Change {
        rendering.is_edit_ignored = is_edit_ignored(request, sources, helm).unwrap_or(false);
    }
    if request.purpose == Purpose::LocalEdits && !rendering.is_edit_ignored {
        return None;
    }
    rendering.missing = both_sides(request, sources, helm, &mut rendering).err();
    Some(rendering)
}

fn both_sides(request: &ReleaseRequest, sources: &Sources, helm: &Helm<'_>, rendering: &mut Rendering) -> Result<()> {
    let (deployed, planned) = std::thread::scope(|scope| {
        let planned = scope.spawn(|| request.new.as_ref().map(|new| sources.planned(&new.chart)).transpose());
        (
            request.old.as_ref().map(|old| sources.deployed(old)).transpose(),
            planned.join().expect("fetching does not panic"),
        )
    });
    let planned = planned?;
    let old = deployed.and_then(|deployed| {
        let Some((Deployed { chart, is_assumed, .. }, release)) = deployed.zip(request.old.as_ref()) else { return Ok(None) };
        rendering.notes.extend((is_assumed && request.new.is_some()).then(|| ASSUMED.to_owned()));
        let mut old = Side::new(request, release, chart, None, sources, helm);
        let manifest = old.render_deployed()?.map_err(|message| {
            let reason = format!("the deployed chart does not render without the cluster: {}", refusal::quoted(&old, &message));
            missing(reason, "If the chart asks for an API or a version, state `api_versions` and `kubernetes_version` in `kubeplan.yml`.")
        })?;
        rendering.old = Some(manifest);
        Ok(Some(old))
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
            rendering.unused_values = unused::find(&new, manifest)?;
            rendering.causes = causes::find(&new, manifest)?;
        }
    }
    old.map(drop)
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
    let (deployed, on_disk) = (sources.deployed(release)?, sources.planned(&release.chart)?);
    if !deployed.is_edited_here || deployed.chart.has_same_files(&on_disk) {
        return Ok(false);
    }
    let rendered = |chart| Side::new(request, release, chart, None, sources, helm).render_deployed();
    Ok(match (rendered(deployed.chart)?, rendered(on_disk)?) {
        (Ok(old), Ok(new)) => side::differs(&old, &new.text) || side::differs(&new, &old.text),
        (old, _) => old.is_ok(),
    })
}
