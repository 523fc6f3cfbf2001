//! The stages of a review, in order.

use crate::config::Config;
use crate::diff::{self, Guide, drift};
use crate::objects::crds::Guides;
use crate::objects::mark_secrets::{Concealed, ConcealedVersion};
use crate::objects::{Subject, pair, providers};
use crate::plan::{self, Entry, InputError, Operation, Plan};
use crate::report::{Report, Route};
use crate::secrets::{Gathered, Hunter, replaced_text};
use crate::value::Value;
use crate::{assemble, rules};

/// Reviews what `terraform show -json PLAN` printed. It fails only if that is no plan.
///
/// Of the configuration it applies what must be known before a Report exists. A team's severities
/// and ignores are left to [`Config::apply`].
pub fn review(input: impl AsRef<[u8]>, config: &Config) -> Result<Report, InputError> {
    let comparison = read_and_compare(input.as_ref(), config)?;
    // Given by value, its memory can be used again from here on.
    drop(input);
    Ok(judge(comparison, config))
}

struct Comparison {
    plan: Plan,
    subjects: Vec<Subject>,
    drifted: Vec<Subject>,
    guides: Guides,
    secrets: Gathered,
}

fn read_and_compare(input: &[u8], config: &Config) -> Result<Comparison, InputError> {
    let text = plan::decode(input)?;
    let mut secrets = Gathered::default();
    let plan::Reading { plan, changes, drift } = plan::read(&text, &mut secrets)?;

    let subjects = changes.into_iter().flat_map(|entry| read_subjects(entry, &plan, &mut secrets));
    let mut subjects = pair::by_identity(subjects);
    let guides = Guides::of(&subjects);
    let secret_names =
        subjects.iter().filter(|subject| subject.is("", "Secret")).flat_map(|secret| &secret.name().name);
    secret_names.for_each(|name| secrets.add_secret_name(name));
    subjects.iter_mut().for_each(|subject| conceal_and_compare(subject, &guides, config, &mut secrets));

    let mut drifted = Vec::new();
    for entry in drift {
        for mut subject in read_subjects(entry, &plan, &mut secrets) {
            drift::prepare(&mut subject);
            conceal_and_compare(&mut subject, &guides, config, &mut secrets);
            drifted.extend(drift::if_meaningful(subject));
        }
    }
    Ok(Comparison { plan, subjects, drifted, guides, secrets })
}

fn judge(
    Comparison { mut plan, mut subjects, mut drifted, guides, mut secrets }: Comparison,
    config: &Config,
) -> Report {
    drift::mark_reverts(&mut subjects, &drifted);

    let before = Concealed::outputs(&mut plan.outputs.before, &mut secrets);
    let after = Concealed::outputs(&mut plan.outputs.after, &mut secrets);
    let mut outputs = diff::compare(before, after, Guide::Attributes, false, &mut secrets).edits;

    let diffs = subjects.iter_mut().chain(&mut drifted).flat_map(Subject::edit_lists);
    let hunter = hunt(diffs.chain([&mut outputs[..]]), &mut secrets);

    let judgement = rules::run(&plan, config, &hunter, &mut subjects);
    assemble::Parts { plan: &plan, config, hunter: &hunter, guides: &guides }
        .report(subjects, &drifted, &outputs, judgement)
}

fn read_subjects(entry: Entry<'_>, plan: &Plan, secrets: &mut Gathered) -> Vec<Subject> {
    match entry.sides(secrets) {
        Ok(sides) => providers::subjects(entry.resource, sides, &plan.configuration, secrets),
        Err(_) => vec![providers::unreadable(entry.resource)],
    }
}

fn conceal_and_compare(subject: &mut Subject, guides: &Guides, config: &Config, secrets: &mut Gathered) {
    let guide = guides.for_subject(subject);
    let former = subject.former_resource.as_ref().unwrap_or(&subject.resource);
    let old = subject.old.as_mut().map(|old| ConcealedVersion::of(old, former, config, secrets));
    let new = subject.new.as_mut().map(|new| ConcealedVersion::of(new, &subject.resource, config, secrets));
    let (Some(old), Some(new)) = (old, new) else { return };
    if !old.body.value().is_unknown() && !new.body.value().is_unknown() {
        subject.diff = diff::compare(old.body, new.body, guide, subject.route == Route::Typed, secrets);
    }
    // Another resource type has other settings.
    if former.resource_type == subject.resource.resource_type {
        subject.setting_edits = diff::compare(old.settings, new.settings, Guide::Attributes, false, secrets).edits;
    }
    let is_replaced = matches!(subject.operation, Operation::Replace { .. });
    // What a provider computes for a new resource is not the author's change.
    let is_computed = |edit: &diff::Edit| is_replaced && edit.after.as_ref().is_some_and(Value::is_unknown);
    subject.setting_edits.retain(|edit| !is_computed(edit));
    providers::narrow_forcing(subject);
}

fn hunt<'a>(diffs: impl Iterator<Item = &'a mut [diff::Edit]>, secrets: &mut Gathered) -> Hunter {
    let (first, known) = (Hunter::new(secrets), secrets.len());
    diffs.for_each(|edits| replaced_text::extend(edits, &first, secrets));
    if secrets.len() == known { first } else { Hunter::new(secrets) }
}
