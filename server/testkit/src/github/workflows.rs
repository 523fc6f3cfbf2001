//! Lets a test start, end and re-run workflow runs of the fake GitHub Actions.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{MergeEntry, Pull, Repository, keys, payloads};

pub struct StoredRun {
    pub id: i64,
    pub commit: String,
    path: String,
    event: String,
    created_at: DateTime<Utc>,
    /// Absent while it is in progress.
    conclusion: Option<String>,
}

impl StoredRun {
    pub fn shape(&self) -> Value {
        json!({
            "id": self.id,
            "head_sha": self.commit,
            "path": self.path,
            "event": self.event,
            "created_at": payloads::time(self.created_at),
            "status": if self.conclusion.is_some() { "completed" } else { "in_progress" },
            "conclusion": self.conclusion,
        })
    }
}

pub struct WorkflowRun {
    pub id: i64,
    repository: Repository,
    git_ref: String,
    event: String,
    base: String,
}

impl Repository {
    /// `workflow` is a file in `.github/workflows`.
    pub fn start_run(&self, workflow: &str, event: &str, git_ref: &str, commit: &str) -> WorkflowRun {
        let id = self.github.state.lock().new_id();
        let path = format!(".github/workflows/{workflow}");
        let stored = StoredRun {
            id,
            commit: commit.into(),
            path,
            event: event.into(),
            created_at: Utc::now(),
            conclusion: None,
        };
        self.with(|repository| repository.workflow_runs.push(stored));
        WorkflowRun { id, repository: self.clone(), git_ref: git_ref.into(), event: event.into(), base: String::new() }
    }
}

impl Pull {
    /// On `pull_request`, for the merge of the present head into the present base.
    pub fn start_run(&self, workflow: &str) -> WorkflowRun {
        let base = self.repository.with(|stored| stored.pulls[&self.number].base.clone());
        WorkflowRun { base, ..self.repository.start_run(workflow, "pull_request", &self.merge_ref(), &self.head()) }
    }
}

impl MergeEntry {
    pub fn start_run(&self, workflow: &str) -> WorkflowRun {
        self.repository.start_run(workflow, "merge_group", &format!("refs/heads/{}", self.branch), &self.commit)
    }
}

impl WorkflowRun {
    /// The OIDC token of one of its jobs.
    pub fn token(&self, audience: &str) -> String {
        let mut claims = self.repository.actions_claims(&self.git_ref, audience);
        claims["run_id"] = self.id.to_string().into();
        claims["event_name"] = self.event.as_str().into();
        claims["base_ref"] = self.base.as_str().into();
        let key_id = self.repository.github.state.lock().oidc_key_ids.last().unwrap().clone();
        keys::sign_as_issuer(&key_id, &claims)
    }

    /// With `success`, `failure`, `cancelled` or `skipped`.
    pub fn end(&self, conclusion: &str) {
        self.set_conclusion("completed", Some(conclusion));
    }

    /// Starts another attempt, of some jobs or all.
    pub fn rerun(&self) {
        self.set_conclusion("in_progress", None);
    }

    fn set_conclusion(&self, action: &str, conclusion: Option<&str>) {
        let shape = self.repository.with(|stored| {
            let run = stored.workflow_runs.iter_mut().find(|run| run.id == self.id).unwrap();
            run.conclusion = conclusion.map(str::to_owned);
            run.shape()
        });
        self.repository.emit("workflow_run", json!({"action": action, "workflow_run": shape}));
    }
}
