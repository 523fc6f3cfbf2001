//! Shows one finding, with the form to acknowledge it or the reason why the reader cannot.

use askama::Template;
use chrono::{DateTime, Utc};
use kubeplan_engine::check::Acknowledgement;
use kubeplan_engine::report::Finding;

#[derive(Template)]
#[template(path = "parts/finding.html")]
pub struct FindingView {
    pub anchor: String,
    pub finding: Finding,
    pub acknowledgement: Option<Acknowledgement>,
    /// It fails the check until it is acknowledged.
    pub blocks: bool,
    pub control: AcknowledgeControl,
    pub rule_url: Option<String>,
    /// The finding's line in the repository.
    pub source_url: Option<String>,
}

/// Whether the reader can acknowledge it.
pub enum AcknowledgeControl {
    /// Nobody can here: the plan is old, or of no open pull request.
    Nothing,
    /// Why this reader cannot.
    Refusal(&'static str),
    Form {
        action: String,
        /// The page to come back to.
        back: String,
        /// Why this reader may only withdraw.
        refusal: Option<&'static str>,
        /// The change has hidden values, so the acknowledgement holds for this plan only.
        is_for_one_plan: bool,
    },
}

impl FindingView {
    /// For reading only.
    pub fn plain(anchor: String, finding: Finding) -> Self {
        FindingView {
            anchor,
            rule_url: Some(crate::words::rule_url(&finding.rule, None)),
            finding,
            acknowledgement: None,
            blocks: false,
            control: AcknowledgeControl::Nothing,
            source_url: None,
        }
    }

    fn acknowledged_at(&self, given: &Acknowledgement) -> DateTime<Utc> {
        given.created_at.into()
    }

    /// About the size of its markup.
    pub(super) fn bytes(&self) -> usize {
        let Finding { message, remedy, snippet, .. } = &self.finding;
        1500 + message.len() + remedy.len() + snippet.as_ref().map_or(0, String::len)
    }
}
