//! Says what was looked at in a cluster, and what could not be.

use std::collections::BTreeSet;

use super::ClusterView;
use crate::evidence::cluster::{Action, Answer};
use crate::report::{ClusterSource, code, listed};

impl ClusterView<'_> {
    /// Its name and sentences are not masked yet.
    pub fn source(&self) -> ClusterSource {
        let (mut forbidden, mut cut_short, mut dry_runs) = (BTreeSet::new(), BTreeSet::new(), 0);
        for (question, answer) in &self.cluster.answers {
            let resource = || code(&question.api.plural);
            match (&question.action, answer) {
                (_, Answer::None) => {}
                (Action::DryRun(_), answer) => dry_runs += usize::from(!answer.is_denied_to_caller()),
                (_, Answer::Error { code: 403, .. }) => _ = forbidden.insert(resource()),
                (_, Answer::Objects { has_more: true, .. }) => _ = cut_short.insert(resource()),
                _ => {}
            }
        }
        let mut not_looked_at = self.cluster.not_looked_at.clone();
        if !forbidden.is_empty() {
            not_looked_at.push(format!("The credentials may not read {}.", listed(forbidden)));
        }
        if !cut_short.is_empty() {
            not_looked_at.push(format!("There are too many {} to read them all.", listed(cut_short)));
        }
        for (reason, labels) in self.untried.take() {
            not_looked_at.push(format!("No dry run judged {}, because {reason}.", listed(labels)));
        }
        ClusterSource {
            alias: self.alias.clone(),
            name: self.cluster.name.clone(),
            version: format!("1.{}", self.cluster.version.unwrap_or_default()),
            confirmed: self.cluster.is_confirmed,
            dry_runs,
            not_looked_at,
        }
    }
}
