//! Renders one side of a release, and the probes that show which of its fields are hidden or unknown.
//!
//! Most charts need one run. That run stops at the first random function or `lookup` of an outside object, and only a
//! chart that stops gets the further runs.

use std::sync::Arc;

use kubeplan_engine::evidence::{Hiding, Manifest, Release, ReleaseRequest, SecretProbe, manifest_objects};
use serde_json::Value as Json;

use super::{stand_ins, value_paths};
use crate::chart::Chart;
use crate::missing::Result;
use crate::source::Sources;
use crate::template::rewrite::{self, OUTSIDE_LOOKUP, RANDOM_CALL};
use crate::template::{Helm, OutsideLookups, Rendered, Run};

/// The manifest, or the message with which Helm refused.
pub type Outcome = std::result::Result<Manifest, String>;

pub struct Side<'a> {
    pub request: &'a ReleaseRequest,
    pub release: &'a Release,
    pub chart: Arc<Chart>,
    /// The deployed side, if this is the planned one.
    pub old: Option<&'a Side<'a>>,
    /// The release's values, with a guess for each unknown one.
    pub values: Json,
    /// The release's hidden values, and the guesses that are hidden values of the old side.
    pub hidden: Vec<(String, Hiding)>,
    pub is_lenient: bool,
    pub checks_schemas: bool,
    /// The last render has called `lookup` for an object outside the release.
    pub looks_outside: bool,
    /// The chart has refused every other guess, so nothing shows which fields depend on the unknown values.
    pub has_fixed_guesses: bool,
    /// This side's manifest and its secret probe, once they are rendered. The next side's `lookup` finds their objects.
    rendered: [String; 2],
    /// What this side's `lookup` finds, in its manifest and in its secret probe.
    live_objects: [Vec<Json>; 2],
    is_upgrade: bool,
    sources: &'a Sources,
    helm: &'a Helm<'a>,
}

impl<'a> Side<'a> {
    pub fn new(
        request: &'a ReleaseRequest,
        release: &'a Release,
        chart: Arc<Chart>,
        old: Option<&'a Side<'a>>,
        sources: &'a Sources,
        helm: &'a Helm<'a>,
    ) -> Self {
        let is_upgrade = release.revision > 1;
        let deployed = old.filter(|_| is_upgrade && chart.mentions("lookup"));
        let mut live_objects =
            deployed.map(|old| old.rendered.each_ref().map(|text| manifest_objects(text))).unwrap_or_default();
        // An upgrade installs no CRD, so the cluster has those of the deployed chart.
        let installed = old.filter(|_| is_upgrade).map_or(&chart, |old| &old.chart);
        if chart.mentions(".APIVersions") {
            let crds = own_crds(installed);
            live_objects.iter_mut().for_each(|objects| objects.extend(crds.iter().cloned()));
        }
        let values = stand_ins::with_guesses(release, old.map(|old| &old.values), &chart);
        let is_lenient = old.is_some_and(|old| old.is_lenient);
        Side {
            request,
            release,
            chart,
            old,
            values,
            hidden: stand_ins::hidden_with_guesses(release, old.map(|old| old.release)),
            is_lenient,
            checks_schemas: true,
            looks_outside: false,
            has_fixed_guesses: false,
            rendered: Default::default(),
            live_objects,
            is_upgrade,
            sources,
            helm,
        }
    }

    /// The next side's `lookup` then finds what the cluster really has.
    pub fn set_installed(&mut self, text: &str) {
        text.clone_into(&mut self.rendered[0]);
    }

    fn is_planned(&self) -> bool {
        self.request.new.as_ref().is_some_and(|new| std::ptr::eq(new, self.release))
    }

    /// A plain run with these values.
    pub fn run<'r>(&'r self, values: &'r Json) -> Run<'r> {
        let is_version_settled = self.is_planned() && self.request.stated_kubernetes_version.is_some();
        Run {
            chart: &self.chart,
            release: self.release,
            values,
            is_upgrade: self.is_upgrade,
            kubernetes_version: self.request.kubernetes_version,
            live_objects: &self.live_objects[0],
            outside_lookups: OutsideLookups::FindNothing,
            stops_at_random: false,
            is_deployed: !self.is_planned(),
            is_probe: false,
            is_lenient: self.is_lenient,
            checks_kube_version: !self.is_lenient || is_version_settled,
            checks_schemas: false,
            includes_crds: false,
            working_folder: self.sources.working_folder(),
        }
    }

    pub fn template(&self, run: &Run<'_>) -> Result<Rendered> {
        self.helm.template(run)
    }

    /// The cluster has taken this side, so whatever the chart asks of the cluster is there.
    pub fn render_deployed(&mut self) -> Result<Outcome> {
        self.checks_schemas = false;
        // On an upgrade a chart may insist on finding the Secret that its install has made.
        if self.is_upgrade && self.chart.mentions("lookup") {
            let tells_upgrades_apart =
                [".IsUpgrade", ".IsInstall", ".Revision"].iter().any(|it| self.chart.mentions(it));
            self.is_upgrade = false;
            let installed = self.render_leniently_if_needed()?;
            if installed.is_err() || !tells_upgrades_apart {
                return Ok(installed);
            }
            self.is_upgrade = true;
            for (objects, text) in self.live_objects.iter_mut().zip(&self.rendered) {
                objects.extend(manifest_objects(text));
            }
            let was_random = installed.is_ok_and(|manifest| manifest.draws_at_random);
            return self.render(was_random);
        }
        self.render_leniently_if_needed()
    }

    fn render_leniently_if_needed(&mut self) -> Result<Outcome> {
        let message = match self.render(false)? {
            Err(message) => message,
            rendered => return Ok(rendered),
        };
        self.is_lenient = true;
        Ok(self.render(false)?.map_err(|_| message))
    }

    /// `finds_random_values` says that `lookup` may return what another render has drawn.
    pub fn render(&mut self, finds_random_values: bool) -> Result<Outcome> {
        let is_planned = self.is_planned();
        let mut draws_at_random = self.may_draw_through_tpl();
        let mut run = Run {
            stops_at_random: !draws_at_random,
            outside_lookups: if is_planned { OutsideLookups::Stop } else { OutsideLookups::FindNothing },
            checks_schemas: self.checks_schemas,
            includes_crds: true,
            ..self.run(&self.values)
        };
        let mut looks_outside = false;
        let rendered = loop {
            match self.template(&run)? {
                Err(message) if run.stops_at_random && message.contains(RANDOM_CALL) => {
                    (run.stops_at_random, draws_at_random) = (false, true)
                }
                Err(message) if run.outside_lookups == OutsideLookups::Stop && message.contains(OUTSIDE_LOOKUP) => {
                    (run.outside_lookups, looks_outside) = (OutsideLookups::FindNothing, true);
                }
                rendered => break rendered,
            }
        };
        self.looks_outside = looks_outside;
        let text = match rendered {
            Ok(text) => text,
            Err(message) => return Ok(Err(message)),
        };
        let has_unknown_values = !self.release.unknown.is_empty();
        let finds_hidden_values = finds_random_values
            || self.old.is_some_and(|old| self.chart.mentions("lookup") && old.rendered[0] != old.rendered[1]);
        let secret_probe = self.secret_probe(draws_at_random || finds_hidden_values)?;
        let needs_unknown_probe = is_planned && (draws_at_random || looks_outside || has_unknown_values);
        let unknown_probe = if needs_unknown_probe { self.unknown_probe()? } else { None };
        self.rendered = match &secret_probe {
            SecretProbe::Rendered { text: probed, .. } => [text.clone(), probed.clone()],
            SecretProbe::NotNeeded => [text.clone(), text.clone()],
            SecretProbe::Refused { .. } => [text.clone(), String::new()],
        };
        Ok(Ok(Manifest { text, secret_probe, unknown_probe, draws_at_random, looks_outside, has_unknown_values }))
    }

    /// The calls in a value or a plain file cannot be rewritten, so no run would stop at them.
    fn may_draw_through_tpl(&self) -> bool {
        let in_values = |values: &Json| value_paths::strings(values).into_iter().any(rewrite::calls_random_function);
        let in_files = |chart: &&Chart| {
            let is_plain_file = |path: &str| !path.starts_with("templates/") && path != "values.yaml";
            in_values(&chart.defaults)
                || chart
                    .template_texts()
                    .any(|(path, text)| is_plain_file(path) && rewrite::calls_random_function(text))
        };
        in_values(&self.values) || self.chart.with_descendants().iter().any(in_files)
    }

    /// A run with other secrets, for the hidden values.
    pub fn secret_run<'r>(&'r self, values: &'r Json) -> Run<'r> {
        Run { live_objects: &self.live_objects[1], is_probe: true, ..self.run(values) }
    }

    fn secret_probe(&self, has_drawn_values: bool) -> Result<SecretProbe> {
        let (values, stand_ins) = stand_ins::with_other_secrets(&self.values, &self.hidden, &self.chart);
        if values == self.values && !has_drawn_values {
            return Ok(SecretProbe::NotNeeded);
        }
        Ok(match self.template(&self.secret_run(&values))? {
            Ok(text) => SecretProbe::Rendered { text, stand_ins },
            Err(_) => SecretProbe::Refused { stand_ins },
        })
    }

    /// A template may fail on another guess, or on an empty object. The probe then does without.
    fn unknown_probe(&mut self) -> Result<Option<String>> {
        let lookups = [OutsideLookups::FindEmptyObject, OutsideLookups::FindNothing];
        self.has_fixed_guesses = !self.release.unknown.is_empty();
        for values in self.other_guesses() {
            for outside_lookups in lookups.into_iter().skip(usize::from(!self.looks_outside)) {
                if let Ok(text) = self.template(&Run { outside_lookups, is_probe: true, ..self.run(&values) })? {
                    self.has_fixed_guesses &= values == self.values;
                    return Ok(Some(text));
                }
            }
        }
        Ok(None)
    }

    pub fn other_guesses(&self) -> Vec<Json> {
        stand_ins::other_guesses(&self.values, &self.release.unknown, &self.hidden, &self.chart)
    }
}

/// Only what names the kinds is kept, since a CRD can be megabytes long.
fn own_crds(chart: &Chart) -> Vec<Json> {
    let files =
        chart.with_descendants().into_iter().flat_map(Chart::texts).filter(|(path, _)| path.starts_with("crds/"));
    let mut crds: Vec<Json> = files.flat_map(|(_, text)| manifest_objects(text)).collect();
    let versions = crds.iter_mut().filter_map(|crd| crd.pointer_mut("/spec/versions")?.as_array_mut()).flatten();
    versions.filter_map(Json::as_object_mut).for_each(|version| drop(version.remove("schema")));
    crds
}
