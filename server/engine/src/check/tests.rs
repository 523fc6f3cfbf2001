//! What makes the check pass, wait and fail.

use std::time::SystemTime;

use super::Conclusion::{Failure, Success, Waiting};
use super::*;
use crate::report::Severity::{self, Danger, Note, Warning};

const RULE: &str = "forced-replacement";

fn stack(name: &str, severities: &[Severity]) -> Stack {
    let raise = |severity| {
        let finding = serde_json::json!({"id": "f", "rule": RULE, "severity": severity, "message": "", "remedy": ""});
        RuleFinding {
            finding: serde_json::from_value(finding).unwrap(),
            object: None,
            has_hidden_changes: false,
            hidden_values: None,
        }
    };
    let findings = severities.iter().map(raise).collect();
    Stack { name: name.into(), plan_id: 2, has_changes: true, findings, ..Stack::default() }
}

fn sole(severities: &[Severity]) -> Stack {
    Stack { is_sole: true, ..stack("prod", severities) }
}

/// Given by someone other than the author, on the plan before the present one.
fn acknowledgement(severity: Severity) -> Acknowledgement {
    Acknowledgement {
        stack: "prod".into(),
        finding_id: "f".into(),
        seen: Seen { plan_id: Some(1), rule_severity: severity, shown_severity: Some(severity), hidden_values: None },
        reason: "planned outage".into(),
        user_login: "bob".into(),
        is_by_author: false,
        created_at: SystemTime::UNIX_EPOCH,
    }
}

fn decision(config: &str, stacks: Vec<Stack>, acknowledgements: &[Acknowledgement], expected: Expected) -> Decision {
    let config = &Config::parse(config).unwrap();
    decide(Inputs { config, is_config_broken: false, stacks, acknowledgements, expected })
}

fn conclusion(config: &str, stack: Stack, acknowledgements: &[Acknowledgement]) -> Conclusion {
    decision(config, vec![stack], acknowledgements, Expected::default()).outcome.conclusion
}

#[track_caller]
fn assert_outcome(stacks: Vec<Stack>, expected: Expected, conclusion: Conclusion, title: &str) {
    assert_eq!(decision("", stacks, &[], expected).outcome, Outcome { conclusion, title: title.into() });
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

fn from_run(stack: &str, progress: RunProgress) -> Expected {
    Expected { run_uploads: vec![RunUpload { run_id: 7, stack: stack.into(), progress }], ..Expected::default() }
}

#[test]
fn the_teams_threshold_severities_and_ignores_decide_what_fails() {
    for (config, severity, expected) in [
        ("", Danger, Failure),
        ("", Warning, Success),
        ("check: {fail_on: warning}", Warning, Failure),
        ("check: {fail_on: never}", Danger, Success),
        ("rules: {forced-replacement: danger}", Note, Failure),
        ("rules: {forced-replacement: warning}", Danger, Success),
        ("ignore: [{stack: prod, reason: known}]", Danger, Success),
        ("ignore: [{stack: staging, reason: known}]", Danger, Failure),
    ] {
        assert_eq!(conclusion(config, sole(&[severity]), &[]), expected, "{config}");
    }
}

#[test]
fn the_verdict_follows_the_teams_severity() {
    let verdict = |config| sole(&[Danger]).review(&Config::parse(config).unwrap(), &[]).verdict;
    assert_eq!(verdict("rules: {forced-replacement: warning}"), Verdict::Warning);
    assert_eq!(verdict("rules: {forced-replacement: off}"), Verdict::Ok);
}

#[test]
fn a_suggestion_that_the_team_raises_counts_as_a_finding() {
    let mut suggested = sole(&[Note]);
    suggested.findings[0].finding.checklist = true;
    assert_eq!(conclusion("check: {fail_on: warning}", suggested.clone(), &[]), Success);
    assert_eq!(conclusion("rules: {forced-replacement: danger}", suggested, &[]), Failure);
}

#[test]
fn an_acknowledgement_covers_only_the_stack_finding_and_severity_that_were_seen() {
    let given = acknowledgement(Danger);
    let accepted = decision("", vec![sole(&[Danger])], std::slice::from_ref(&given), Expected::default());
    assert_eq!(accepted.outcome, Outcome { conclusion: Success, title: "1 finding acknowledged".into() });
    for other in [
        Acknowledgement { stack: "staging".into(), ..given.clone() },
        Acknowledgement { finding_id: "g".into(), ..given.clone() },
        Acknowledgement { seen: Seen { rule_severity: Warning, ..given.seen.clone() }, ..given.clone() },
        Acknowledgement { seen: Seen { shown_severity: Some(Warning), ..given.seen }, ..given },
    ] {
        assert_eq!(conclusion("", sole(&[Danger]), std::slice::from_ref(&other)), Failure, "{other:?}");
    }
}

#[test]
fn an_acknowledgement_of_hidden_values_holds_for_one_plan() {
    let mut hiding = sole(&[Danger]);
    hiding.findings[0].has_hidden_changes = true;
    assert_eq!(conclusion("", hiding.clone(), &[acknowledgement(Danger)]), Failure);
    assert_eq!(conclusion("", Stack { plan_id: 1, ..hiding }, &[acknowledgement(Danger)]), Success);
}

#[test]
fn a_team_can_refuse_the_authors_own_acknowledgement() {
    let own = [Acknowledgement { is_by_author: true, ..acknowledgement(Danger) }];
    assert_eq!(conclusion("", sole(&[Danger]), &own), Success);
    assert_eq!(conclusion("acknowledging: {require_other_than_author: true}", sole(&[Danger]), &own), Failure);
}

#[test]
fn a_failed_plan_or_a_broken_configuration_fails_at_any_threshold() {
    assert_eq!(conclusion("check: {fail_on: never}", Stack { errored: true, ..sole(&[]) }, &[]), Failure);

    let announced = vec![Announcement { failed: names(&["prod"]), ..Announcement::default() }];
    let errored = Stack { errored: true, ..stack("prod", &[]) };
    assert_outcome(vec![errored], Expected { announced, ..Expected::default() }, Failure, "1 stack failed to plan");

    let (config, stacks) = (&Config::default(), vec![sole(&[])]);
    let inputs =
        Inputs { config, is_config_broken: true, stacks, acknowledgements: &[], expected: Expected::default() };
    assert_eq!(decide(inputs).outcome.conclusion, Failure);
}

#[test]
fn a_success_waits_for_every_expected_stack_and_a_failure_does_not() {
    let both = || Expected { configured: Some(names(&["prod", "staging"])), ..Expected::default() };
    assert_outcome(vec![stack("prod", &[])], both(), Waiting, "Waiting for 1 of 2 stacks");
    assert_outcome(vec![stack("prod", &[Danger])], both(), Failure, "1 finding to fix or acknowledge");
    let all = vec![stack("prod", &[]), stack("staging", &[])];
    assert_outcome(all, both(), Success, "Changes in 2 stacks, none blocking");
}

#[test]
fn a_success_needs_a_reason_to_think_that_no_other_stack_will_come() {
    let prod = || vec![stack("prod", &[])];
    let (unknown, passes) = ("Waiting to hear which stacks to expect", "Changes in 1 stack, none blocking");
    assert_outcome(prod(), Expected::default(), Waiting, unknown);
    assert_outcome(prod(), from_run("prod", RunProgress::Running), Waiting, "Waiting for the workflow run to end");
    assert_outcome(prod(), from_run("prod", RunProgress::Unsuccessful), Waiting, unknown);
    assert_outcome(prod(), from_run("staging", RunProgress::Succeeded), Waiting, unknown);
    assert_outcome(prod(), from_run("prod", RunProgress::Succeeded), Success, passes);
    let announced = vec![Announcement { is_complete: true, ..Announcement::default() }];
    assert_outcome(prod(), Expected { announced, ..Expected::default() }, Success, passes);
}

#[test]
fn an_earlier_pushs_stacks_are_expected_only_while_more_plans_may_come() {
    let waiting = |progress| {
        let expected = Expected { planned_before: names(&["staging"]), ..from_run("prod", progress) };
        decision("", vec![stack("prod", &[])], &[], expected).expectation.waiting
    };
    assert_eq!(waiting(RunProgress::Running), ["staging"]);
    assert!(waiting(RunProgress::Succeeded).is_empty());
}

#[test]
fn a_commit_without_plans_passes_only_if_it_needs_none() {
    assert_outcome(Vec::new(), Expected::default(), Waiting, "Waiting for a plan");
    assert_outcome(Vec::new(), from_run("prod", RunProgress::Succeeded), Waiting, "Waiting for a plan");
    let needs_no_plan = Expected { needs_no_plan: true, ..Expected::default() };
    assert_outcome(Vec::new(), needs_no_plan, Success, "No stack is affected");
}
