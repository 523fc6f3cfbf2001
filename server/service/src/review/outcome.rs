//! Whether a review lets its pull request merge.

use kubeplan_engine::report::counted;

use super::{Review, ReviewedFinding};

/// Best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conclusion {
    Success,
    Waiting,
    Failure,
}

pub struct Outcome {
    pub conclusion: Conclusion,
    /// A few words, with nothing from a plan in them.
    pub title: String,
}

impl Review {
    /// Whether this finding fails the check unless it is acknowledged.
    pub fn needs_acknowledgement(&self, reviewed: &ReviewedFinding) -> bool {
        !reviewed.finding.checklist && self.config.fails_check(reviewed.finding.severity)
    }

    /// Bad news is final at once; good news waits for every stack.
    pub fn outcome(&self) -> Outcome {
        let (open, acknowledged): (Vec<_>, Vec<_>) = self
            .findings()
            .filter(|(_, reviewed)| self.needs_acknowledgement(reviewed))
            .partition(|(_, reviewed)| reviewed.acknowledgement.is_none());
        let unplanned = self.failed.len()
            + self.stacks.iter().filter(|stack| stack.plan.errored && !self.failed.contains(&stack.plan.stack)).count();
        let changed = self.stacks.iter().filter(|stack| stack.plan.has_changes).count();

        let (conclusion, title) = if self.proposes_broken_config {
            (Conclusion::Failure, "The proposed kubeplan.yml has a mistake".into())
        } else if unplanned > 0 {
            (Conclusion::Failure, format!("{} failed to plan", counted(unplanned, "stack")))
        } else if !open.is_empty() {
            (Conclusion::Failure, format!("{} to fix or acknowledge", counted(open.len(), "finding")))
        } else if !self.waiting.is_empty() {
            let all = counted(self.waiting.len() + self.stacks.len(), "stack");
            (Conclusion::Waiting, format!("Waiting for {} of {all}", self.waiting.len()))
        } else if self.stacks.is_empty() && !self.is_informed {
            (Conclusion::Waiting, "Waiting for a plan".into())
        } else if self.stacks.is_empty() {
            (Conclusion::Success, "No stack is affected".into())
        } else if !acknowledged.is_empty() {
            (Conclusion::Success, format!("{} acknowledged", counted(acknowledged.len(), "finding")))
        } else if changed == 0 {
            (Conclusion::Success, "No changes".into())
        } else {
            (Conclusion::Success, format!("Changes in {}, none blocking", counted(changed, "stack")))
        };
        Outcome { conclusion, title }
    }
}
