//! What the comment remembers of one stack's plan, so that another job can draw that stack and judge its acknowledgements.

use std::collections::{BTreeMap, HashSet};

use kubeplan_engine::check::{self, RuleFinding};
use kubeplan_engine::render::{Since, StackSummary, Tally};
use kubeplan_engine::report::{
    Change, Effect, Field, Finding, ObjectName, Overview, Path, Severity, Shown, Sources, Step,
};
use kubeplan_engine::{Config, Report};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use crate::forge::shared_comment::Content;

/// More diffs than this do not fit in a comment anyway.
const MOST_CHANGES: usize = 200;

/// Comments outlive a release of kubeplan, so fields may be added but never renamed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StackState {
    pub commit: String,
    /// The run of GitHub Actions that planned it, and whether this stack let its job pass.
    pub run: Option<String>,
    pub has_passed: bool,
    /// The stacks that its job was told to expect.
    pub expected: Vec<String>,
    /// How many jobs its matrix has.
    pub job_total: usize,
    /// CI failed before it had a plan.
    pub lacks_plan: bool,
    pub has_changes: bool,
    pub errored: bool,
    partial: bool,
    #[serde(skip_serializing_if = "Sources::is_plan_only")]
    sources: Sources,
    #[serde(skip_serializing_if = "Overview::is_empty")]
    overview: Overview,
    effects: BTreeMap<Effect, usize>,
    pub findings: Vec<FindingState>,
    /// The most important first.
    changes: Vec<Change>,
    outputs: Vec<Field>,
    /// A digest of each change's diff, by the change's id. Absent if there are too many.
    digests: Option<BTreeMap<String, String>>,
    since: Option<Since>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FindingState {
    /// With its rule's own severity.
    pub finding: Finding,
    object: Option<ObjectName>,
    shown_severity: Severity,
    /// What tells whether its change hides the same values as before: their digest, or else the commit.
    hidden: Option<String>,
    /// An acknowledgement counts only if it was written after this time, in seconds, since it was of something else before.
    pub acknowledgeable_after: i64,
    is_new: bool,
}

/// When a job looks at the comment.
#[derive(Clone, Copy)]
pub struct Times {
    pub now: i64,
    /// When the job's commit was pushed, if the CI system says.
    pub pushed: Option<i64>,
}

impl StackState {
    /// `previous` is what the comment holds for the stack so far.
    pub fn new(
        name: &str,
        commit: &str,
        report: Report,
        config: &Config,
        previous: Option<&StackState>,
        times: Times,
    ) -> Self {
        let is_new_push = previous.is_some_and(|previous| previous.commit != commit);
        let state = |raised: RuleFinding| {
            let shown_severity = config.severity(&raised.finding, raised.object.as_ref(), name)?;
            let RuleFinding { finding, object, has_hidden_changes, hidden_values } = raised;
            let hidden = has_hidden_changes.then(|| hidden_values.unwrap_or_else(|| commit.to_owned()));
            let known =
                previous.and_then(|previous| previous.findings.iter().find(|known| known.finding.id == finding.id));
            let acknowledgeable_after = match known {
                Some(known)
                    if known.hidden == hidden
                        && known.finding.severity >= finding.severity
                        && known.shown_severity >= shown_severity =>
                {
                    known.acknowledgeable_after
                }
                // The id stands for the whole diff, so an acknowledgement of that id is of this finding.
                None if hidden.is_none() => 0,
                // A job for a fork can write no comment to remember anything in.
                None if previous.is_none() => times.pushed.unwrap_or(times.now),
                _ => times.now,
            };
            let is_new =
                shown_severity > Severity::Note && known.map_or(is_new_push, |known| known.is_new && !is_new_push);
            Some(FindingState { finding, object, shown_severity, hidden, acknowledgeable_after, is_new })
        };
        let findings: Vec<_> = RuleFinding::all_of(&report).into_iter().filter_map(state).collect();
        let mut stack = StackState {
            commit: commit.to_owned(),
            has_changes: report.has_changes(),
            errored: report.plan.errored,
            partial: report.plan.partial,
            sources: report.sources.clone(),
            overview: report.overview,
            effects: report.changes.iter().map(|change| change.effect).collect::<Tally>().0,
            digests: (report.changes.len() <= MOST_CHANGES).then(|| report.changes.iter().map(diff_digest).collect()),
            changes: most_important(report.changes, &findings),
            outputs: report.outputs,
            findings,
            ..StackState::default()
        };
        stack.since = previous
            .and_then(|previous| if is_new_push { stack.compare_with(previous) } else { previous.since.clone() });
        stack
    }

    /// Keeps the earlier findings, unshown, so that their acknowledgements hold once the stack has a plan again.
    pub fn without_plan(commit: &str, previous: Option<&StackState>) -> Self {
        let findings = previous.map(|previous| previous.findings.clone()).unwrap_or_default();
        StackState { commit: commit.to_owned(), lacks_plan: true, findings, ..StackState::default() }
    }

    fn compare_with(&self, previous: &StackState) -> Option<Since> {
        let (old, new) = previous.digests.as_ref().zip(self.digests.as_ref())?;
        let is_resolved = |known: &&FindingState| {
            known.shown_severity > Severity::Note && self.findings.iter().all(|own| own.finding.id != known.finding.id)
        };
        Some(Since {
            commit: short(&previous.commit).to_owned(),
            added: new.keys().filter(|id| !old.contains_key(*id)).cloned().collect(),
            altered: new.keys().filter(|id| old.get(*id).is_some_and(|digest| *digest != new[*id])).cloned().collect(),
            dropped: old.keys().filter(|id| !new.contains_key(*id)).count(),
            resolved: previous.findings.iter().filter(is_resolved).count(),
        })
    }

    /// Whether an acknowledgement holds is decided by [`FindingState::acknowledgeable_after`], so no change counts as hidden.
    pub fn for_check(&self, name: &str) -> check::Stack {
        let raised = |state: &FindingState| RuleFinding {
            finding: state.finding.clone(),
            object: state.object.clone(),
            has_hidden_changes: false,
            hidden_values: None,
        };
        let StackState { has_changes, errored, partial, .. } = *self;
        check::Stack {
            name: name.to_owned(),
            has_changes,
            errored,
            partial,
            findings: self.findings.iter().map(raised).collect(),
            ..Default::default()
        }
    }

    pub fn summary(&self, name: &str, reviewed: &check::ReviewedStack) -> StackSummary {
        let new: HashSet<&str> =
            self.findings.iter().filter(|state| state.is_new).map(|state| &*state.finding.id).collect();
        let remark = |reviewed: &check::ReviewedFinding| kubeplan_engine::render::Remark {
            is_new: new.contains(&*reviewed.finding.id),
            ..kubeplan_engine::render::Remark::new(reviewed, !self.errored)
        };
        StackSummary {
            name: Some(name.to_owned()),
            outdated: None,
            has_changes: self.has_changes,
            errored: self.errored,
            partial: self.partial,
            sources: self.sources.clone(),
            overview: self.overview.clone(),
            effects: Tally(self.effects.clone()),
            remarks: reviewed.findings.iter().map(remark).collect(),
            changes: self.changes.clone(),
            outputs: self.outputs.clone(),
            since: self.since.clone(),
        }
    }
}

impl Content for StackState {
    /// Keeps the names of objects, fields and rules.
    fn withhold_values(&mut self) {
        let withhold = |field: &mut Field| {
            let [before, after] = [&field.before, &field.after].map(|side| side.as_ref().map(|_| Shown::Null));
            *field =
                Field { path: Path(field.path.fields().map(Step::from).collect()), before, after, ..Field::default() };
        };
        self.outputs.iter_mut().for_each(withhold);
        for change in &mut self.changes {
            change.fields.iter_mut().chain(&mut change.settings).for_each(withhold);
            (change.object, change.outline, change.notes) = Default::default();
        }
        for FindingState { finding, .. } in &mut self.findings {
            (finding.message, finding.remedy, finding.snippet, finding.path) = Default::default();
        }
        (self.overview, self.digests) = Default::default();
    }

    fn shrink(&mut self, level: u32) -> bool {
        match level {
            0..4 => self.changes.truncate(50 >> (2 * level)),
            4 => {
                (self.overview, self.outputs, self.digests) = Default::default();
                self.findings.retain(|state| state.shown_severity > Severity::Note);
            }
            5 => {
                for FindingState { finding, .. } in &mut self.findings {
                    (finding.message, finding.remedy, finding.snippet) =
                        (finding.headline().0.to_owned(), String::new(), None);
                }
            }
            6..12 => {
                self.findings.sort_by_key(|state| std::cmp::Reverse(state.shown_severity));
                self.findings.truncate(1024 >> (2 * (level - 6)));
            }
            _ => return false,
        }
        true
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

fn diff_digest(change: &Change) -> (String, String) {
    let diff = (change.effect, &change.fields, &change.settings, change.whole.and(change.object.as_ref()));
    let json = serde_json::to_vec(&diff).expect("a Report's maps have strings for keys");
    (change.id.clone(), hex::encode(&digest(&SHA256, &json).as_ref()[..4]))
}

/// Those with a finding come first, and then the worst effects. Only what a comment draws is kept of each.
fn most_important(mut changes: Vec<Change>, findings: &[FindingState]) -> Vec<Change> {
    let serious = findings.iter().filter(|state| state.finding.severity > Severity::Note);
    let causes: HashSet<&str> = serious.filter_map(|state| state.finding.change.as_deref()).collect();
    changes.sort_by_key(|change| (!causes.contains(&*change.id), change.effect));
    changes.truncate(MOST_CHANGES);
    for change in &mut changes {
        (change.related, change.fingerprints) = (None, Vec::new());
        change.object.take_if(|_| change.whole.is_none());
    }
    changes
}
