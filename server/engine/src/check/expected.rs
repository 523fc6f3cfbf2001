//! Which stacks a commit still waits for, and whether anything says that it has no others.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::Stack;

/// Everything that says which plans a commit should have.
#[derive(Debug, Clone, Default)]
pub struct Expected {
    /// Where the configuration lists its stacks, those that the commit concerns.
    pub configured: Option<Vec<String>>,
    pub announced: Vec<Announcement>,
    /// Planned for an earlier push or another base branch. CI will probably plan these again, and may plan others too.
    pub planned_before: Vec<String>,
    /// What workflow runs have sent for the commit. Leave it empty where nobody can ask whether they have ended.
    pub run_uploads: Vec<RunUpload>,
    /// The commit changes nothing that Terraform reads.
    pub needs_no_plan: bool,
}

/// What CI says about a commit's stacks.
#[derive(Debug, Clone, Default)]
pub struct Announcement {
    pub expected: Vec<String>,
    /// These failed before they had a plan.
    pub failed: Vec<String>,
    /// CI also says that the commit has no other stacks.
    pub is_complete: bool,
}

/// A plan or an announcement that a run of GitHub Actions sent.
#[derive(Debug, Clone)]
pub struct RunUpload {
    pub run_id: i64,
    /// Empty for an announcement.
    pub stack: String,
    pub progress: RunProgress,
}

/// How far the workflow runs that plan a commit have got. Best first. The names are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RunProgress {
    Succeeded,
    Running,
    /// A run failed or was cancelled, so a job may have ended without sending its plan.
    Unsuccessful,
    /// A workflow that sends plans has not run since the pull request moved to another base branch.
    ForOtherBase,
    /// Something other than the push started the run, perhaps for only some stacks.
    Indirect,
    /// GitHub does not show the run to the App.
    Unreadable,
}

/// What is still missing.
#[derive(Debug, Clone)]
pub struct Expectation {
    /// Stacks that are expected, and have no plan yet.
    pub waiting: Vec<String>,
    /// CI says that these stacks failed before they had a plan.
    pub failed: Vec<String>,
    pub completeness: Completeness,
}

/// Whether more plans may come, besides those that are expected by name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Completeness {
    Complete,
    /// These workflow runs sent the plans, and the set is complete once they have succeeded.
    UntilRunsEnd {
        run_ids: Vec<i64>,
        progress: RunProgress,
    },
    Unknown,
}

impl Expected {
    pub(super) fn compare_with(self, stacks: &[Stack]) -> Expectation {
        let completeness = self.completeness(stacks);
        let failed: BTreeSet<String> = self.announced.iter().flat_map(|said| said.failed.clone()).collect();
        let mut waiting: BTreeSet<String> = self.announced.into_iter().flat_map(|said| said.expected).collect();
        waiting.extend(self.configured.into_iter().flatten());
        if completeness != Completeness::Complete {
            waiting.extend(self.planned_before);
        }
        waiting.retain(|name| !failed.contains(name) && !stacks.iter().any(|stack| stack.name == *name));
        Expectation { waiting: waiting.into_iter().collect(), failed: failed.into_iter().collect(), completeness }
    }

    fn completeness(&self, stacks: &[Stack]) -> Completeness {
        let is_declared = self.configured.is_some()
            || self.announced.iter().any(|said| said.is_complete)
            || matches!(stacks, [only] if only.is_sole);
        let has_sent_nothing = stacks.is_empty() && self.announced.is_empty();
        if is_declared || has_sent_nothing && self.needs_no_plan {
            return Completeness::Complete;
        }
        // The end of the runs settles it only if every plan came from a run: any other sender may send more.
        let is_from_run = |stack: &Stack| self.run_uploads.iter().any(|upload| upload.stack == stack.name);
        let worst = self.run_uploads.iter().map(|upload| upload.progress).max();
        match worst.filter(|_| !has_sent_nothing && stacks.iter().all(is_from_run)) {
            None => Completeness::Unknown,
            Some(RunProgress::Succeeded) => Completeness::Complete,
            Some(progress) => {
                let run_ids: BTreeSet<i64> = self.run_uploads.iter().map(|upload| upload.run_id).collect();
                Completeness::UntilRunsEnd { run_ids: run_ids.into_iter().collect(), progress }
            }
        }
    }
}
