//! Makes the calls of an upload: it announces the stacks, and sends the Report of each plan.

use std::cell::RefCell;
use std::fs;
use std::io::Write;

use kubeplan_engine::report::{Finding, Verdict};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::ci::{DEFAULT_STACK, Target};
use crate::client::{Configuration, RepositoryClient};
use crate::http;
use crate::plans::{self, Plan};
use crate::reviewing::ReviewFlags;

#[derive(Deserialize)]
pub struct Uploaded {
    pub id: String,
    pub url: String,
    pub verdict: Verdict,
    pub markdown: Option<String>,
    pub notice: Option<String>,
    /// With the team's severities.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

pub struct Uploader {
    pub client: RepositoryClient,
    pub target: Target,
    /// Fetched for the first plan, and again if the server says that it has changed.
    configuration: RefCell<Option<Configuration>>,
}

impl Uploader {
    pub fn new(client: RepositoryClient, target: Target) -> Self {
        Uploader { client, target, configuration: RefCell::default() }
    }

    /// The server adds to what it was told before, so a repeat does no harm.
    pub fn announce(&self, expected: &[String], failed: &[String], is_complete: bool) -> anyhow::Result<()> {
        let body = json!({ "expected": expected, "failed": failed, "complete": is_complete });
        self.client
            .put::<IgnoredAny>(&["commits", &self.target.commit, "stacks"], &self.target.query(), &body)
            .map(drop)
    }

    /// Without a stack's name it is the commit's only plan. The server answers a repeat with the plan that it has.
    pub fn upload(
        &self,
        stack: Option<&str>,
        plan: &Plan,
        flags: &ReviewFlags,
        with_markdown: bool,
    ) -> anyhow::Result<Uploaded> {
        let name = stack.unwrap_or(DEFAULT_STACK);
        let reading = plans::progress(name, "reading the plan");
        let json = plan.json(&flags.reading)?;
        drop(reading);
        let mut query = self.target.query();
        query.push(("commit", &self.target.commit));

        let send = |configuration: &Configuration| {
            let config = configuration.parse()?;
            let mut report = flags.review(name, plan, &json, &config)?;
            let hides =
                report.fingerprints.is_none() && report.changes.iter().any(|change| change.has_hidden_changes());
            let repeat_key = hides.then(|| repeat_key(&json));
            let mut query = query.clone();
            query.push(("config", &configuration.digest));
            query.extend(stack.map(|stack| ("stack", stack)));
            query.extend(repeat_key.as_deref().map(|key| ("repeat_key", key)));
            query.extend(with_markdown.then_some(("markdown", "true")));
            let progress = plans::progress(name, "{bar:24} {bytes} of {total_bytes}");
            let uploaded: Uploaded = self.client.post("reports", &query, &report, &progress)?;
            config.apply(&mut report, name);
            anyhow::Ok(Uploaded { findings: report.findings, ..uploaded })
        };
        let mut configuration = self.configuration.borrow_mut();
        let known = match configuration.take() {
            Some(known) => known,
            None => self.client.configuration(&query)?,
        };
        match send(configuration.insert(known)) {
            Err(error) if http::has_status(&error, &[409]) => {
                send(configuration.insert(self.client.configuration(&query)?))
            }
            sent => sent,
        }
    }
}

/// The same for two uploads of one plan from this machine. It is keyed by a secret that stays here, so the server cannot
/// test guesses at the plan with it.
fn repeat_key(plan: &[u8]) -> String {
    let file = kubeplan_environment::cache_folder().map(|folder| folder.join("upload-key"));
    let secret =
        file.as_ref().and_then(|file| fs::read(file).ok()).filter(|secret| secret.len() == 32).unwrap_or_else(|| {
            let mut secret = vec![0; 32];
            SystemRandom::new().fill(&mut secret).expect("the system has random numbers");
            // If the secret cannot be kept, a second upload only counts as a new plan.
            let keep = |file: &std::path::PathBuf| {
                let folder = file.parent().unwrap_or(file);
                fs::create_dir_all(folder)?;
                let mut private = tempfile::NamedTempFile::new_in(folder)?;
                private.write_all(&secret).and_then(|()| Ok(private.persist(file).map(drop)?))
            };
            file.iter().try_for_each(keep).ok();
            secret
        });
    hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &secret), plan))
}
