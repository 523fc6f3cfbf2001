//! The stages of a review, in order. Each stage is a folder beside this file.

use std::collections::{BTreeMap, BTreeSet};

use crate::apply_log::ApplyLog;
use crate::assemble::ReportBuilder;
use crate::config::Config;
use crate::diff::Diffs;
use crate::evidence::cluster::{Alias, ClusterRequest, Question};
use crate::evidence::{Evidence, ReleaseRequest};
use crate::objects::{Clusters, Objects};
use crate::plan::{InputError, Plan, Sides};
use crate::policy::TeamPolicies;
use crate::report::{Report, Sources, Verification};
use crate::secrets::{KnownSecrets, Redactor};
use crate::value::yaml::AliasBudget;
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
    let _budget = AliasBudget::for_plan(input.as_ref());
    let mut secrets = KnownSecrets::default();

    let text = plan::decode(input.as_ref())?;
    let (plan, entries) = plan::read(&text, &mut secrets)?;
    drop(text);
    drop(input);
    let clusters = Clusters::new(evidence, config, &mut secrets);
    let objects = objects::read(entries, &plan, evidence, &clusters, config, &mut secrets);

    let mut diffs = diff::run(objects, &mut secrets);
    let redactor = diffs.finish_secret_search(secrets);
    let Diffs { changes, drift, outputs, crds } = diffs;

    let mut changes = predict::run(changes, &plan, &crds, &clusters, &redactor, config);
    let policies = TeamPolicies::read(config);
    let team = rules::Team { policies: &policies, stack: &evidence.stack };
    let findings = rules::decide_effects(&plan, &redactor, &clusters, team, &mut changes);

    let context = rules::Context::new(&plan, &redactor, &clusters, team, &changes);
    let related_objects = graph::related_objects(context.graph(), &changes);
    let findings = findings.with_other_rules(&context);
    drop(context);
    predict::fail_releases(&mut changes);

    let builder =
        ReportBuilder { plan: &plan, config, redactor: &redactor, fingerprint_key: evidence.fingerprint_key.as_ref() };
    let sources = Sources { policies: policies.summaries().len(), ..builder.sources(&changes, &clusters) };
    Ok(Report { sources, ..builder.report(changes, &drift, &outputs, findings, related_objects) })
}

/// The clusters that the plan changes. It runs stages 1 and 2.
pub fn clusters_to_ask(input: &[u8], config: &Config) -> Result<Vec<ClusterRequest>, InputError> {
    let _budget = AliasBudget::for_plan(input);
    let text = plan::decode(input)?;
    let FirstStages { plan, objects, releases, .. } = first_stages(&text, &Evidence::default(), config)?;
    Ok(objects::cluster_requests(&objects.changes, &releases, &plan, plan::provider_settings(&text)?))
}

/// The Helm releases whose charts [`review_with`] can use. It runs stages 1 and 2, to learn which values are secret. Ask
/// again with their renders in `evidence`, for the releases that may rely on what those charts remove.
pub fn releases_to_render(
    input: &[u8],
    evidence: &Evidence,
    config: &Config,
) -> Result<Vec<ReleaseRequest>, InputError> {
    let _budget = AliasBudget::for_plan(input);
    let text = plan::decode(input)?;
    if !text.contains("helm_release") {
        return Ok(Vec::new());
    }
    let FirstStages { plan, objects, releases, secrets } = first_stages(&text, evidence, config)?;
    Ok(objects::render_requests(&objects, releases, &plan, evidence, config, &Redactor::new(&secrets)))
}

/// What [`review_with`] would like to know of each cluster beyond this evidence. It runs stages 1 to 5.
pub fn cluster_questions(
    input: &[u8],
    evidence: &Evidence,
    config: &Config,
) -> Result<BTreeMap<Alias, BTreeSet<Question>>, InputError> {
    let _budget = AliasBudget::for_plan(input);
    let (plan, diffs, redactor, clusters) = diffs(input, evidence, config)?;
    let changes = predict::run(diffs.changes, &plan, &diffs.crds, &clusters, &redactor, config);
    graph::ask_for_neighbours(&graph::Graph::new(&changes), &changes, &clusters);
    Ok(clusters.open_questions())
}

/// Compares a plan with the Reports that were approved, newest first. It runs stages 1 to 3.
pub fn verify(
    input: &[u8],
    evidence: &Evidence,
    config: &Config,
    approvals: &[Approval],
) -> Result<Verification, InputError> {
    let _budget = AliasBudget::for_plan(input);
    let (plan, diffs, redactor, _) = diffs(input, evidence, config)?;
    let builder =
        ReportBuilder { plan: &plan, config, redactor: &redactor, fingerprint_key: evidence.fingerprint_key.as_ref() };
    Ok(crate::verify::run(&diffs, &builder, approvals))
}

/// Prepares to read the log of a plan's apply. It runs stages 1 to 3, to learn which values are secret.
pub fn apply_log_reader(input: &[u8], config: &Config) -> Result<ApplyLog, InputError> {
    let _budget = AliasBudget::for_plan(input);
    let evidence = Evidence::default();
    let (_, diffs, redactor, _) = diffs(input, &evidence, config)?;
    Ok(ApplyLog::new(&diffs.changes, redactor))
}

fn diffs<'e>(
    input: &[u8],
    evidence: &'e Evidence,
    config: &Config,
) -> Result<(Plan, Diffs, Redactor, Clusters<'e>), InputError> {
    let mut secrets = KnownSecrets::default();
    let text = plan::decode(input)?;
    let (plan, entries) = plan::read(&text, &mut secrets)?;
    let clusters = Clusters::new(evidence, config, &mut secrets);
    let mut diffs = diff::run(objects::read(entries, &plan, evidence, &clusters, config, &mut secrets), &mut secrets);
    let redactor = diffs.finish_secret_search(secrets);
    Ok((plan, diffs, redactor, clusters))
}

/// Stages 1 and 2 without the clusters, from which the requests for evidence are made.
struct FirstStages {
    plan: Plan,
    objects: Objects,
    /// The attributes of each `helm_release`, by address.
    releases: foldhash::HashMap<String, Sides>,
    secrets: KnownSecrets,
}

fn first_stages(text: &str, evidence: &Evidence, config: &Config) -> Result<FirstStages, InputError> {
    let mut secrets = KnownSecrets::default();
    let (plan, entries) = plan::read(text, &mut secrets)?;
    let releases = entries.sides_of_type("helm_release", &mut secrets);
    let objects = objects::read(entries, &plan, evidence, &Clusters::none(), config, &mut secrets);
    Ok(FirstStages { plan, objects, releases, secrets })
}
