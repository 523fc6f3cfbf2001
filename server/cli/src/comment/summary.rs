//! Turns the stacks that a comment holds into the engine's [`Summary`], from which the server draws its comment too.

use std::collections::{BTreeSet, HashSet};

use kubeplan_engine::Config;
use kubeplan_engine::check::{Acknowledgement, ReviewedFinding, ReviewedStack};
use kubeplan_engine::render::{StackSummary, Summary};

use super::stack::{StackState, short};
use crate::forge::shared_comment::Entries;

pub struct Drawing<'a> {
    pub commit: &'a str,
    pub blob_url: Option<&'a str>,
    pub config: &'a Config,
    /// The stacks of `kubeplan.yml` that the pull request concerns.
    pub configured: Vec<String>,
    pub withholds_values: bool,
}

impl Drawing<'_> {
    pub fn review(&self, name: &str, stack: &StackState, acknowledgements: &[Acknowledgement]) -> ReviewedStack {
        stack.for_check(name).review(self.config, acknowledgements)
    }

    /// Whether the stack lets its job pass.
    pub fn passes(&self, name: &str, stack: &StackState, acknowledgements: &[Acknowledgement]) -> bool {
        !stack.lacks_plan
            && !stack.errored
            && !self.review(name, stack, acknowledgements).findings.iter().any(ReviewedFinding::fails_check)
    }

    /// Of these stacks alone, for a job's own summary.
    pub fn of_stacks(&self, entries: &Entries<StackState>, acknowledgements: &[Acknowledgement]) -> Summary {
        let current = entries.iter().filter(|(_, entry)| entry.content.commit == self.commit);
        let (failed, planned): (Vec<_>, Vec<_>) = current.partition(|(_, entry)| entry.content.lacks_plan);
        Summary {
            commit: Some(short(self.commit).to_owned()).filter(|commit| is_hex(commit)),
            stacks: planned.iter().map(|(name, entry)| self.stack(name, &entry.content, acknowledgements)).collect(),
            failed: failed.into_iter().map(|(name, _)| name.clone()).collect(),
            blob_url: self.blob_url.map(str::to_owned),
            withholds_values: self.withholds_values,
            ..Summary::default()
        }
    }

    /// Also says which stacks are still to come, and shows the earlier push's plans of those.
    pub fn of_pull(&self, entries: &Entries<StackState>, acknowledgements: &[Acknowledgement]) -> Summary {
        let mut summary = self.of_stacks(entries, acknowledgements);
        let (current, earlier): (Vec<_>, Vec<_>) =
            entries.iter().partition(|(_, entry)| entry.content.commit == self.commit);
        let jobs: HashSet<_> = current.iter().map(|(_, entry)| entry.job).collect();
        summary.may_grow = current.iter().any(|(_, entry)| entry.content.job_total > jobs.len());
        let mut waiting: BTreeSet<&String> =
            current.iter().flat_map(|(_, entry)| &entry.content.expected).chain(&self.configured).collect();
        waiting.extend(earlier.iter().filter(|_| summary.may_grow).map(|(name, _)| *name));
        waiting.retain(|name| current.iter().all(|(planned, _)| planned != name));
        for (name, entry) in earlier.iter().filter(|(name, entry)| waiting.contains(name) && !entry.content.lacks_plan)
        {
            let outdated = Some(short(&entry.content.commit).to_owned()).filter(|commit| is_hex(commit));
            summary.stacks.push(StackSummary {
                outdated,
                since: None,
                ..self.stack(name, &entry.content, acknowledgements)
            });
        }
        summary.waiting = waiting.into_iter().cloned().collect();
        summary
    }

    fn stack(&self, name: &str, stack: &StackState, acknowledgements: &[Acknowledgement]) -> StackSummary {
        stack.summary(name, &self.review(name, stack, acknowledgements))
    }
}

/// A commit is drawn as it is, so that GitHub links it.
fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
