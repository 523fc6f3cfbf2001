//! Draws the changes, worst first. What several objects share is drawn once.

use std::fmt::{self, Write};

use anstyle::Style;
use foldhash::{HashMap, HashSet};

use super::terminal::{BOLD, DIM, GREEN, RED, Terminal, YELLOW};
use super::{Extent, named};
use crate::render::{self, Fold, Folded, Place, describe_actions, describe_change, sort_by_release};
use crate::report::{Change, Effect, Field, Report, Route, Shown, code, first_sentence};

/// How many lines are shown of an object that is created or deleted.
const WHOLE_OBJECT_LINES: usize = 40;
const FOLDED_NAMES: usize = 8;
const RELEASE_INDENT: &str = "    ";

/// From this many on, an image's workloads are left to the overview, and objects that only get labels share a block.
const MIN_OBJECTS: usize = 3;

impl Terminal {
    pub fn changes(&mut self, report: &Report, mut changes: Vec<&Change>, extent: Extent<'_>) -> fmt::Result {
        sort_by_release(&mut changes, |change| Place {
            group: &change.address,
            is_release: change.route == Route::HelmRelease,
            rank: (change.effect, !change.name.is_workload()),
        });
        let Folded { mut folds, mut own_fields } = match extent.is_uncut() {
            true => {
                Folded { folds: Vec::new(), own_fields: changes.iter().map(|it| it.fields.iter().collect()).collect() }
            }
            false => render::fold(changes.iter().copied()),
        };
        let mut only_images = Vec::new();
        if !extent.is_uncut() {
            let is_in_overview = shared_images(report);
            let has_only_images = |it: &&&Change| {
                !it.fields.is_empty() && it.fields.iter().all(&is_in_overview) && it.effect == Effect::Update
            };
            only_images.extend(changes.iter().filter(has_only_images).map(|change| change.title()));
            folds.retain(|fold| !is_in_overview(fold.field));
            own_fields.iter_mut().for_each(|fields| fields.retain(|field| !is_in_overview(field)));
        }
        let mut shared: HashMap<Option<&str>, Vec<&[Fold]>> = HashMap::default();
        folds
            .chunk_by(Fold::has_same_objects)
            .for_each(|folds| shared.entry(folds[0].release()).or_default().push(folds));
        let is_plain =
            |change: &Change| change.effect == Effect::Update && change.notes.is_empty() && change.settings.is_empty();
        let only_gets_labels = |change: &Change, fields: &[&Field]| {
            let is_new_label = |it: &&Field| it.path.is_within("metadata.labels") && it.before.is_none() && !it.drifted;
            !extent.is_uncut()
                && change.route != Route::Helm
                && is_plain(change)
                && !fields.is_empty()
                && fields.iter().all(is_new_label)
        };
        let has_label_block =
            changes.iter().zip(&own_fields).filter(|(change, own)| only_gets_labels(change, own)).count()
                >= MIN_OBJECTS;
        let (mut explained, mut labelled) = (HashSet::default(), Vec::new());
        for (position, (change, fields)) in changes.iter().zip(&own_fields).enumerate() {
            self.indent = if change.route == Route::Helm { RELEASE_INDENT } else { "" };
            if has_label_block && only_gets_labels(change, fields) {
                labelled.push((*change, fields));
            } else if !fields.is_empty() || change.fields.is_empty() || !is_plain(change) {
                self.change(change, fields, extent, &mut explained)?;
            }
            if changes.get(position + 1).is_none_or(|next| next.address != change.address) {
                shared
                    .remove(&Some(&*change.address))
                    .into_iter()
                    .flatten()
                    .try_for_each(|folds| self.shared_edit(folds))?;
            }
        }
        self.indent = "";
        if !only_images.is_empty() {
            self.heading("Only the image changes")?;
            self.put_line(DIM, &format!("  {}", named(only_images)))?;
        }
        self.new_labels(&labelled)?;
        shared.remove(&None).into_iter().flatten().try_for_each(|folds| self.shared_edit(folds))
    }

    fn new_labels(&mut self, objects: &[(&Change, &Vec<&Field>)]) -> fmt::Result {
        if !objects.is_empty() {
            self.heading(&format!("New labels on {} objects", objects.len()))?;
        }
        for (change, fields) in objects {
            let labels =
                |field: &&Field| match (field.path.fields().nth(2), field.after.as_ref().unwrap_or(&Shown::Null)) {
                    (Some(key), value) => format!("{key}: {value}"),
                    (None, all) => all.to_string().trim_matches(['{', '}']).to_owned(),
                };
            self.put(Style::new(), &format!("  {}: ", change.title()))?;
            self.put_line(GREEN, &fields.iter().map(labels).collect::<Vec<_>>().join(", "))?;
        }
        Ok(())
    }

    fn shared_edit(&mut self, folds: &[Fold<'_>]) -> fmt::Result {
        let objects = &folds[0].changes;
        let mut names: Vec<String> = objects.iter().take(FOLDED_NAMES).map(|change| change.title()).collect();
        names.extend((objects.len() > FOLDED_NAMES).then(|| "…".to_owned()));
        self.heading(&format!("The same edit on {} objects", objects.len()))?;
        self.put_line(DIM, &format!("  {}", names.join(", ")))?;
        self.lines(&render::fields(folds.iter().map(|fold| fold.field)))
    }

    /// A note that is in `explained` has been printed in full, and a repeat prints only its first sentence.
    fn change(
        &mut self,
        change: &Change,
        fields: &[&Field],
        extent: Extent<'_>,
        explained: &mut HashSet<String>,
    ) -> fmt::Result {
        let style = match change.effect {
            Effect::Fails | Effect::Delete | Effect::Replace => RED,
            Effect::Unknown | Effect::Rollout | Effect::Update => YELLOW,
            Effect::Create => GREEN,
            Effect::None => DIM,
        };
        writeln!(self.out)?;
        self.put(BOLD, &format!("{}: ", change.title()))?;
        self.put(style, &describe_change(change))?;
        let is_as_planned = matches!(
            (change.effect, &*describe_actions(change)),
            (Effect::Create, "create") | (Effect::Delete, "delete") | (Effect::Update | Effect::Rollout, "update")
        );
        let address = change.noun().map(|_| change.address.as_str());
        // Terraform says nothing of a release's objects, and has their address on the release.
        match address {
            _ if change.route == Route::Helm => writeln!(self.out)?,
            _ if is_as_planned => {
                self.put_line(DIM, &address.map(|address| format!("  ({address})")).unwrap_or_default())?
            }
            _ => {
                let address = address.map(|address| format!("{address}, ")).unwrap_or_default();
                writeln!(self.out)?;
                self.put_line(DIM, &format!("  {address}Terraform says: {}", describe_actions(change)))?;
            }
        }
        for note in &change.notes {
            let is_new = explained.insert(note.clone()) || extent.is_uncut();
            self.prose(Style::new(), "  ", if is_new { note } else { first_sentence(note).0 })?;
        }
        if change.route == Route::Helm && change.actions == ["delete"] && !extent.is_uncut() {
            return Ok(());
        }
        let lines = if extent.is_uncut() { render::diff(change) } else { render::brief(change, fields) };
        let is_cut = change.whole.is_some() && !extent.is_uncut();
        let shown = if is_cut { lines.len().min(WHOLE_OBJECT_LINES) } else { lines.len() };
        self.lines(&lines[..shown])?;
        if shown < lines.len() {
            self.put_line(DIM, &format!("    … {} more lines, which `--full` shows", lines.len() - shown))?;
        }
        if !change.settings.is_empty() {
            self.put_line(DIM, "  Settings that only Terraform reads:")?;
        }
        self.lines(&render::fields(&change.settings))
    }
}

/// Tells whether a field is a change of image that several workloads share, and that the overview names.
fn shared_images(report: &Report) -> impl Fn(&Field) -> bool {
    let lead = |field: &Field| {
        let is_image = field.path.fields().next_back() == Some("image")
            && !field.drifted
            && !field.forces_replacement
            && !field.hides_something();
        let (before, after) = field.before.as_ref().zip(field.after.as_ref()).filter(|_| is_image)?;
        Some(format!("{} becomes {}", code(before), code(after)))
    };
    let mut counts: HashMap<String, usize> = HashMap::default();
    for change in &report.changes {
        let leads: HashSet<String> = change.fields.iter().filter_map(lead).collect();
        // A change that fails or does nothing is not in the overview, and keeps the image's lines for all.
        let is_summed_up = change.name.is_workload() && !matches!(change.effect, Effect::None | Effect::Fails);
        for lead in leads {
            let count = counts.entry(lead).or_default();
            *count = if is_summed_up && *count != usize::MAX { *count + 1 } else { usize::MAX };
        }
    }
    counts.retain(|lead, count| {
        (MIN_OBJECTS..usize::MAX).contains(count) && report.overview.images.iter().any(|it| it.starts_with(lead))
    });
    move |field| lead(field).is_some_and(|lead| counts.contains_key(&lead))
}
