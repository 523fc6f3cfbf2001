//! A person's acceptance of a finding, and when it still holds for a later plan.

use std::time::SystemTime;

use super::{PlanId, ReviewedFinding};
use crate::report::Severity;

#[derive(Debug, Clone)]
pub struct Acknowledgement {
    pub stack: String,
    pub finding_id: String,
    pub seen: Seen,
    pub reason: String,
    pub user_login: String,
    /// The person is the pull request's author.
    pub is_by_author: bool,
    pub created_at: SystemTime,
}

/// What a person saw of a finding, besides its id.
#[derive(Debug, Clone)]
pub struct Seen {
    /// The plan that they read. Absent once that plan is deleted.
    pub plan_id: Option<PlanId>,
    pub rule_severity: Severity,
    /// The team's severity. Absent where that was not recorded.
    pub shown_severity: Option<Severity>,
    /// The digest of the change's hidden values, if the plan had fingerprints.
    pub hidden_values: Option<String>,
}

impl Seen {
    pub fn of(reviewed: &ReviewedFinding, plan_id: PlanId) -> Self {
        let shown_severity = Some(reviewed.finding.severity);
        Seen {
            plan_id: Some(plan_id),
            rule_severity: reviewed.rule_severity,
            shown_severity,
            hidden_values: reviewed.hidden_values.clone(),
        }
    }

    /// Whether the person has in effect seen this finding too, which has the same id and is in the plan `plan_id`.
    ///
    /// An id stands for the rule, the object and the diff as shown, but not for the severity or for hidden values.
    pub fn covers(&self, reviewed: &ReviewedFinding, plan_id: PlanId) -> bool {
        let hides_the_same = self.hidden_values.is_some() && self.hidden_values == reviewed.hidden_values;
        reviewed.rule_severity <= self.rule_severity
            && self.shown_severity.is_none_or(|shown| reviewed.finding.severity <= shown)
            && (!reviewed.has_hidden_changes || hides_the_same || self.plan_id == Some(plan_id))
    }
}
