//! Reduces a webhook's payload to what the event is about. Jobs then read the current state from GitHub, so the order
//! of events does not matter. The one exception is a [`HeadMove`].

use chrono::{DateTime, TimeDelta, Utc};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::models::User;
use crate::base::names;

/// Hidden in the App's comment, to tell it from other comments.
pub const MARKER: &str = "<!-- kubeplan -->";

/// A stored format: add to it, never rename.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// Something changed about an installation, or about which repositories it has.
    Installation {
        id: i64,
    },
    /// A person revoked the App's authorization to act as them.
    AuthorizationRevoked {
        user_id: i64,
    },
    RepositoryDeleted {
        github_id: i64,
    },
    Repository {
        installation: i64,
        github_id: i64,
        full_name: String,
        what: RepositoryEvent,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RepositoryEvent {
    Pull {
        number: i32,
        head_sha: String,
        merged_into: Option<String>,
        /// Present if the event is the push of `head_sha`.
        pushed_at: Option<DateTime<Utc>>,
        /// Present if the event is a push to a pull request that stays open.
        head_move: Option<Box<HeadMove>>,
    },
    Push {
        branch: String,
        /// The new head, and when it was pushed. Absent for a branch that was deleted.
        head: Option<(String, DateTime<Utc>)>,
    },
    Rerun {
        commit: String,
    },
    MergeGroup {
        head_sha: String,
        head_branch: String,
        base_branch: String,
        destroyed: bool,
    },
    /// A run of GitHub Actions.
    RunEnded {
        id: i64,
        commit: String,
    },
    Commands(Commands),
    /// A bot's comment came, went or was edited by a person.
    BotComment {
        number: i32,
        id: i64,
        created: bool,
    },
}

/// What a `synchronize` event says, which can spare a call to GitHub. A stored format: add to it, never rename.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeadMove {
    pub before: String,
    pub after: String,
    pub base_branch: String,
    pub repository: String,
    pub is_private: bool,
    /// By GitHub's clock, rounded down to a second.
    pub at: DateTime<Utc>,
}

/// A comment that speaks to kubeplan.
#[derive(Debug, Serialize, Deserialize)]
pub struct Commands {
    pub number: i32,
    pub comment_id: i64,
    pub author: User,
    pub written_at: DateTime<Utc>,
    pub body: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the event lacks a valid `{0}`")]
pub struct MissingField(&'static str);

struct Payload<'a>(&'a Value);

impl Payload<'_> {
    fn at<T: DeserializeOwned>(&self, pointer: &'static str) -> Result<T, MissingField> {
        self.0.pointer(pointer).and_then(|value| T::deserialize(value).ok()).ok_or(MissingField(pointer))
    }

    fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn branch(&self, pointer: &'static str) -> Result<String, MissingField> {
        let name: String = self.at(pointer)?;
        Ok(name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned())
    }
}

/// GitHub's times are in whole seconds. The time of arrival orders what happened within one.
fn precise_time(stated: Option<DateTime<Utc>>) -> DateTime<Utc> {
    let latest = stated.and_then(|second| second.checked_add_signed(TimeDelta::seconds(1)));
    latest.map_or_else(Utc::now, |latest| latest.min(Utc::now()))
}

/// `None` for events and actions that ask nothing of us, known or not.
pub fn read(name: &str, payload: &Value) -> Result<Option<Event>, MissingField> {
    let payload = Payload(payload);
    let what = match (name, payload.text("/action")) {
        ("github_app_authorization", "revoked") => {
            return Ok(Some(Event::AuthorizationRevoked { user_id: payload.at("/sender/id")? }));
        }
        ("repository", "deleted") => {
            return Ok(Some(Event::RepositoryDeleted { github_id: payload.at("/repository/id")? }));
        }
        ("installation" | "installation_repositories" | "installation_target" | "repository", _) => {
            return Ok(Some(Event::Installation { id: payload.at("/installation/id")? }));
        }
        (
            "pull_request",
            "opened" | "reopened" | "synchronize" | "closed" | "edited" | "ready_for_review" | "converted_to_draft"
            | "unlocked",
        ) => RepositoryEvent::Pull {
            number: payload.at("/pull_request/number")?,
            head_sha: payload.at("/pull_request/head/sha")?,
            merged_into: payload
                .at("/pull_request/base/ref")
                .ok()
                .filter(|_| !payload.text("/pull_request/merged_at").is_empty()),
            pushed_at: matches!(payload.text("/action"), "opened" | "synchronize")
                .then(|| precise_time(payload.at("/pull_request/updated_at").ok())),
            head_move: (payload.text("/action") == "synchronize" && payload.text("/pull_request/state") == "open")
                .then(|| head_move(&payload).ok().map(Box::new))
                .flatten(),
        },
        ("push", _) if payload.text("/ref").starts_with("refs/heads/") => {
            let commit = names::commit(payload.text("/after")).ok().filter(|_| payload.0["deleted"] != true);
            let stated = payload.at("/repository/pushed_at").ok().and_then(|time| DateTime::from_timestamp(time, 0));
            let head = commit.map(|commit| (commit, precise_time(stated)));
            RepositoryEvent::Push { branch: payload.branch("/ref")?, head }
        }
        ("check_run", "rerequested") => RepositoryEvent::Rerun { commit: payload.at("/check_run/head_sha")? },
        ("check_suite", "rerequested") => RepositoryEvent::Rerun { commit: payload.at("/check_suite/head_sha")? },
        ("workflow_run", "completed") => RepositoryEvent::RunEnded {
            id: payload.at("/workflow_run/id")?,
            commit: payload.at("/workflow_run/head_sha")?,
        },
        ("merge_group", action @ ("checks_requested" | "destroyed")) => RepositoryEvent::MergeGroup {
            head_sha: payload.at("/merge_group/head_sha")?,
            head_branch: payload.branch("/merge_group/head_ref")?,
            base_branch: payload.branch("/merge_group/base_ref")?,
            destroyed: action == "destroyed",
        },
        ("issue_comment", action) if payload.0["issue"]["pull_request"].is_object() => {
            match comment(&payload, action)? {
                Some(what) => what,
                None => return Ok(None),
            }
        }
        _ => return Ok(None),
    };
    Ok(Some(Event::Repository {
        installation: payload.at("/installation/id")?,
        github_id: payload.at("/repository/id")?,
        full_name: payload.at("/repository/full_name")?,
        what,
    }))
}

fn head_move(payload: &Payload<'_>) -> Result<HeadMove, MissingField> {
    Ok(HeadMove {
        before: payload.at("/before")?,
        after: payload.at("/pull_request/head/sha")?,
        base_branch: payload.at("/pull_request/base/ref")?,
        repository: payload.at("/pull_request/base/repo/full_name")?,
        is_private: payload.at("/pull_request/base/repo/private")?,
        at: payload.at("/pull_request/updated_at")?,
    })
}

fn comment(payload: &Payload<'_>, action: &str) -> Result<Option<RepositoryEvent>, MissingField> {
    let (number, id) = (payload.at("/issue/number")?, payload.at("/comment/id")?);
    let body = payload.text("/comment/body");
    if payload.text("/comment/user/type") == "Bot" {
        let was_ours = body.contains(MARKER) || payload.text("/changes/body/from").contains(MARKER);
        let is_own_edit = action == "edited" && payload.text("/sender/type") == "Bot";
        return Ok((was_ours && !is_own_edit).then_some(RepositoryEvent::BotComment {
            number,
            id,
            created: action == "created",
        }));
    }
    // Others with write access can edit a comment, so only a new one speaks for its author.
    if action != "created" || !body.contains("/kubeplan") {
        return Ok(None);
    }
    Ok(Some(RepositoryEvent::Commands(Commands {
        number,
        comment_id: id,
        author: payload.at("/comment/user")?,
        written_at: payload.at("/comment/created_at")?,
        body: body.to_owned(),
    })))
}
