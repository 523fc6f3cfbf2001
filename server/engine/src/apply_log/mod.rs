//! Reads the log of `terraform apply -json` or `tofu apply -json`, a line at a time, and works out what happened to each
//! resource of the plan.
//!
//! The log has secrets in clear, so only a few of its fields are read, and a [`MessageMasker`] cleans each text.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::diff::DiffedChange;
use crate::plan::Operation;
use crate::report::{Apply, ApplyStatus, FORMAT_VERSION, ResourceResult, Route};
use crate::secrets::{KnownSecrets, MessageMasker, Redactor};
use crate::value::Value;

const MOST_ERRORS: usize = 5;

pub struct ApplyLog {
    /// Absent if the plan could not be read. No text of the log can then be shown.
    masker: Option<MessageMasker>,
    redactor: Redactor,
    /// By clear address.
    resources: BTreeMap<String, Progress>,
    errors: Vec<String>,
    has_events: bool,
    has_started: bool,
    /// The `operation` of the last summary.
    summary: Option<String>,
    foreign_address: Option<String>,
}

#[derive(Default)]
struct Progress {
    actions: Vec<String>,
    /// The actions that get an `apply_complete` event. A move, an import and a `forget` get none.
    steps: Vec<String>,
    /// Terraform moves a resource in the state before it changes anything.
    is_only_moved: bool,
    is_started: bool,
    has_failed: bool,
    completed: Vec<String>,
    errors: Vec<String>,
}

/// Why a log says nothing about the plan's apply.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LogError {
    #[error(
        "The log has no line of `terraform apply -json`. Check that the apply started, and that it has the flag `-json`."
    )]
    NotALog,
    #[error("The log is that of `terraform plan -json`. Give the log of `terraform apply -json tfplan`.")]
    OnlyPlanned,
    #[error("The log changes `{0}` in a way that the plan does not. Give the plan file that was applied.")]
    OtherPlan(String),
    #[error("The log finishes without applying `{0}`. Give the plan file that was applied.")]
    LeftOut(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "@message")]
    message: String,
    hook: Hook,
    diagnostic: Diagnostic,
    changes: Summary,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hook {
    resource: Address,
    action: String,
    elapsed_seconds: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    addr: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Diagnostic {
    severity: String,
    summary: String,
    detail: String,
    address: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    operation: String,
}

impl ApplyLog {
    pub(crate) fn new(changes: &[DiffedChange], redactor: Redactor) -> Self {
        let mut log = ApplyLog::without_plan();
        let resources = changes.iter().filter(|change| change.route != Route::Helm && change.is_reported());
        // Where an object moves between two resources, one change stands for both.
        for resource in resources.flat_map(|change| change.former_resource.iter().chain([&change.resource])) {
            if resource.operation != Operation::Read && resource.deferred.is_none() {
                let progress = log.resources.entry(resource.address.clone()).or_default();
                let has_event = |action: &&String| ["create", "update", "delete"].contains(&action.as_str());
                progress.steps.extend(resource.actions.iter().filter(has_event).cloned());
                progress.is_only_moved = resource.operation == Operation::Keep && !resource.importing;
                // The objects that an earlier replacement left over share the resource's address.
                if resource.deposed.is_none() || progress.actions.is_empty() {
                    progress.actions.clone_from(&resource.actions);
                }
            }
        }
        let mut masker = MessageMasker::default();
        for change in changes.iter().filter(|change| change.operation != Operation::Keep) {
            masker.add_shown(&change.resource.address);
            [change.before(), change.after()]
                .iter()
                .for_each(|body| masker.add_shown(&redactor.show(body).to_string()));
            masker.has_unknown_values |= change.after().any_leaf(&mut Value::is_unknown);
        }
        ApplyLog { masker: Some(masker), redactor, ..log }
    }

    /// Shows progress, but no message, since nothing says which of a message's words are secret.
    pub fn without_plan() -> Self {
        ApplyLog {
            masker: None,
            redactor: Redactor::new(&KnownSecrets::default()),
            resources: BTreeMap::new(),
            errors: Vec::new(),
            has_events: false,
            has_started: false,
            summary: None,
            foreign_address: None,
        }
    }

    /// Returns what to show a person for this line, which may be several lines.
    pub fn read(&mut self, line: &str) -> Option<String> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let Some(event) = serde_json::from_str::<Event>(line).ok().filter(|event| !event.kind.is_empty()) else {
            // A cut-off event has its values in escaped JSON, where they may not be recognised.
            return Some(line)
                .filter(|line| !line.is_empty() && !line.contains("{\""))
                .and_then(|line| self.text(line));
        };
        self.has_events = true;
        match event.kind.as_str() {
            "apply_start" | "apply_progress" | "apply_complete" | "apply_errored" => Some(self.hook(&event)),
            "diagnostic" => Some(self.diagnostic(&event.diagnostic)),
            "change_summary" => {
                self.summary = Some(event.changes.operation);
                self.text(&event.message)
            }
            // A provisioner's output comes a line at a time, in which a secret of several lines cannot be recognised.
            "provision_start" => Some(format!("{}: running a provisioner", self.name(&event.hook.resource.addr))),
            "version" | "log" => self.text(&event.message),
            _ => None,
        }
    }

    fn text(&self, text: &str) -> Option<String> {
        self.masker.as_ref().filter(|_| self.foreign_address.is_none()).map(|masker| masker.mask(text, &self.redactor))
    }

    fn name(&self, address: &str) -> String {
        self.redactor.mask_name(address).into_owned()
    }

    fn hook(&mut self, Event { kind, hook, .. }: &Event) -> String {
        let (address, action) = (self.name(&hook.resource.addr), hook.action.as_str());
        let (doing, done) = match action {
            "create" => ("creating", "created"),
            "update" => ("updating", "updated"),
            "delete" => ("deleting", "deleted"),
            _ => ("reading", "read"),
        };
        let is_change = done != "read";
        self.has_started |= is_change;
        match self.resources.get_mut(&hook.resource.addr).filter(|progress| progress.steps.contains(&hook.action)) {
            Some(progress) => {
                progress.is_started = true;
                progress.has_failed |= kind == "apply_errored";
                if kind == "apply_complete" && progress.completed.len() < progress.steps.len() {
                    progress.completed.push(action.to_owned());
                }
            }
            None if is_change && self.masker.is_some() => _ = self.foreign_address.get_or_insert(address.clone()),
            None => {}
        }
        let seconds = hook.elapsed_seconds.round();
        match kind.as_str() {
            "apply_start" => format!("{address}: {doing}"),
            "apply_progress" => format!("{address}: still {doing} after {seconds} s"),
            "apply_complete" => format!("{address}: {done} after {seconds} s"),
            _ => format!("{address}: FAILED after {seconds} s"),
        }
    }

    fn diagnostic(&mut self, Diagnostic { severity, summary, detail, address }: &Diagnostic) -> String {
        let withheld = || "The message is left out, because it cannot be masked without its plan.".to_owned();
        let text = self.text(format!("{}\n{}", summary.trim(), detail.trim()).trim()).unwrap_or_else(withheld);
        let is_error = severity == "error";
        let place = if address.is_empty() { String::new() } else { format!(" in {}", self.name(address)) };
        let shown = format!("{}{place}: {text}", if is_error { "Error" } else { "Warning" });
        if is_error {
            let (errors, text) = match self.resources.get_mut(address) {
                Some(progress) => {
                    progress.has_failed = true;
                    (&mut progress.errors, text)
                }
                None if address.is_empty() => (&mut self.errors, text),
                None => (&mut self.errors, shown.clone()),
            };
            if errors.len() < MOST_ERRORS && !errors.contains(&text) {
                errors.push(text);
            }
        }
        shown
    }

    /// Whether Terraform finished without an error. A log that just stops is of an apply that was killed.
    pub fn has_succeeded(&self) -> bool {
        let has_error = !self.errors.is_empty() || self.resources.values().any(|progress| progress.has_failed);
        !has_error && matches!(self.summary.as_deref(), Some("apply" | "destroy"))
    }

    pub fn finish(self) -> Result<Apply, LogError> {
        let succeeded = self.has_succeeded();
        let has_error = !self.errors.is_empty() || self.resources.values().any(|progress| progress.has_failed);
        match &self.foreign_address {
            Some(address) => return Err(LogError::OtherPlan(address.clone())),
            None if !self.has_events => return Err(LogError::NotALog),
            None if self.summary.as_deref() == Some("plan") && !self.has_started && !has_error => {
                return Err(LogError::OnlyPlanned);
            }
            None => {}
        }
        // An update gets no event if its unknown values turn out to be the old ones.
        let is_left_out = |it: &Progress| it.completed.is_empty() && it.steps.iter().any(|step| step != "update");
        if let Some((address, _)) = self.resources.iter().find(|(_, progress)| succeeded && is_left_out(progress)) {
            return Err(LogError::LeftOut(self.name(address)));
        }
        let result = |(address, progress): (&String, &Progress)| ResourceResult {
            address: self.name(address),
            actions: progress.actions.clone(),
            status: match progress.completed.len() == progress.steps.len() {
                _ if progress.has_failed => ApplyStatus::Failed,
                is_done if succeeded || is_done && !progress.steps.is_empty() => ApplyStatus::Applied,
                _ if progress.is_only_moved && self.has_started => ApplyStatus::Applied,
                _ if progress.is_started => ApplyStatus::Unfinished,
                _ => ApplyStatus::NotReached,
            },
            completed: progress.completed.iter().take(2).cloned().collect(),
            errors: progress.errors.clone(),
        };
        let mut resources: Vec<ResourceResult> = self.resources.iter().map(result).collect();
        // Masking can make two addresses the same. The worse result then stands for both.
        resources.sort_by(|a, b| (&a.address, a.status).cmp(&(&b.address, b.status)));
        resources.dedup_by(|a, b| a.address == b.address);
        let mut errors = self.errors.clone();
        if !succeeded && !has_error {
            errors.push("The log ends before the apply does, so Terraform was probably stopped.".into());
        }
        Ok(Apply { format_version: FORMAT_VERSION, succeeded, resources, errors })
    }
}
