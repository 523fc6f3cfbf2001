//! The stages of a review, in order. Each stage is a folder beside this file.

use crate::apply_log::ApplyLog;
use crate::assemble::ReportBuilder;
use crate::config::Config;
use crate::diff::Diffs;
use crate::evidence::{Evidence, ReleaseRequest};
use crate::plan::InputError;
use crate::report::{Report, Verification};
use crate::secrets::{KnownSecrets, Redactor};
use crate::verify::Approval;
use crate::{diff, graph, objects, plan, predict, rules};

/// Reviews the output of `terraform show -json PLAN`. It fails only if the input is not a plan.
///
/// Pass the input by value to have its memory freed as soon as it is read. Of the configuration, the review applies
/// what a Report depends on, such as `hide` and `omit`. [`Config::apply`] applies a team's severities and ignores.
pub fn review(input: impl AsRef<[u8]>, config: &Config) -> Result<Report, InputError> {
    review_with(input, &Evidence::default(), config)
}

/// Like [`review`], with what the CI job has found out beside the plan.
pub fn review_with(input: impl AsRef<[u8]>, evidence: &Evidence, config: &Config) -> Result<Report, InputError> {
    let mut secrets = KnownSecrets::default();

    let text = plan::decode(input.as_ref())?;
    let (plan, entries) = plan::read(&text, &mut secrets)?;
    let objects = objects::read(entries, &plan, evidence, config, &mut secrets);
    drop(text);
    drop(input);

    let mut diffs = diff::run(objects, &mut secrets);
    let redactor = diffs.finish_secret_search(secrets);
    let Diffs { changes, drift, outputs, crds } = diffs;

    let mut changes = predict::run(changes, &crds, config);
    let findings = rules::decide_effects(&plan, &redactor, &mut changes);

    let context = rules::Context::new(&plan, &redactor, &changes);
    let related_objects = graph::related_objects(context.graph(), &changes);
    let findings = findings.with_other_rules(&context);
    drop(context);
    predict::fail_releases(&mut changes);

    let builder =
        ReportBuilder { plan: &plan, config, redactor: &redactor, fingerprint_key: evidence.fingerprint_key.as_ref() };
    Ok(builder.report(changes, &drift, &outputs, findings, related_objects))
}

/// The Helm releases whose charts [`review_with`] can use. It runs stages 1 and 2, to learn which values are secret.
pub fn releases_to_render(input: &[u8], config: &Config) -> Result<Vec<ReleaseRequest>, InputError> {
    let mut secrets = KnownSecrets::default();
    let text = plan::decode(input)?;
    let (plan, entries) = plan::read(&text, &mut secrets)?;
    let attributes = entries.sides_of_type("helm_release", &mut secrets);
    if attributes.is_empty() {
        return Ok(Vec::new());
    }
    let objects = objects::read(entries, &plan, &Evidence::default(), config, &mut secrets);
    Ok(objects::render_requests(&objects, attributes, &plan, config, &Redactor::new(&secrets)))
}

/// Compares a plan with the Reports that were approved, newest first. It runs stages 1 to 3.
pub fn verify(
    input: &[u8],
    evidence: &Evidence,
    config: &Config,
    approvals: &[Approval],
) -> Result<Verification, InputError> {
    let (plan, diffs, redactor) = diffs(input, evidence, config)?;
    let builder =
        ReportBuilder { plan: &plan, config, redactor: &redactor, fingerprint_key: evidence.fingerprint_key.as_ref() };
    Ok(crate::verify::run(&diffs, &builder, approvals))
}

/// Prepares to read the log of a plan's apply. It runs stages 1 to 3, to learn which values are secret.
pub fn apply_log_reader(input: &[u8], config: &Config) -> Result<ApplyLog, InputError> {
    let (_, diffs, redactor) = diffs(input, &Evidence::default(), config)?;
    Ok(ApplyLog::new(&diffs.changes, redactor))
}

fn diffs(input: &[u8], evidence: &Evidence, config: &Config) -> Result<(plan::Plan, Diffs, Redactor), InputError> {
    let mut secrets = KnownSecrets::default();
    let text = plan::decode(input)?;
    let (plan, entries) = plan::read(&text, &mut secrets)?;
    let mut diffs = diff::run(objects::read(entries, &plan, evidence, config, &mut secrets), &mut secrets);
    let redactor = diffs.finish_secret_search(secrets);
    Ok((plan, diffs, redactor))
}
