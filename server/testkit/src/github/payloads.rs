//! Builds the JSON that the fake GitHub returns, with GitHub's own names and nulls.

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::{Value, json};

use super::CLIENT_ID;
use super::state::{CheckRun, Comment, GitHubState};

pub fn time(at: DateTime<Utc>) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn user(state: &mut GitHubState, login: &str) -> Value {
    let kind = if login.ends_with("[bot]") { "Bot" } else { "User" };
    json!({
        "id": state.user_id(login),
        "login": login,
        "type": kind,
        "html_url": format!("{}/{login}", state.url),
        "avatar_url": format!("{}/avatars/{login}", state.url),
    })
}

pub fn app(state: &mut GitHubState) -> Value {
    let owner = user(state, &state.app.owner.clone());
    json!({
        "owner": owner,
        "id": state.app.id,
        "slug": state.app.slug,
        "name": state.app.slug,
        "client_id": CLIENT_ID,
        "html_url": format!("{}/apps/{}", state.url, state.app.slug),
        "permissions": state.app.permissions,
        "events": state.app.events,
    })
}

pub fn installation(state: &mut GitHubState, id: i64) -> Value {
    let (account, suspended) = (state.installations[&id].account.clone(), state.installations[&id].suspended);
    json!({
        "id": id,
        "app_id": state.app.id,
        "account": user(state, &account),
        "repository_selection": "selected",
        "permissions": state.app.permissions,
        "events": state.app.events,
        "suspended_at": suspended.then(|| time(Utc::now())),
    })
}

pub fn repository(state: &mut GitHubState, id: i64) -> Value {
    let owner = state.repository(id).owner().to_owned();
    let (owner, stored) = (user(state, &owner), &state.repositories[&id]);
    json!({
        "id": id,
        "name": stored.full_name.split_once('/').unwrap().1,
        "full_name": stored.full_name,
        "owner": owner,
        "private": stored.private,
        "visibility": if stored.private { "private" } else { "public" },
        "archived": stored.archived,
        "default_branch": "main",
        "html_url": format!("{}/{}", state.url, stored.full_name),
        "created_at": time(stored.created_at),
    })
}

/// A repository as a person's token sees it.
pub fn repository_for(state: &mut GitHubState, id: i64, login: &str) -> Value {
    let role = state.repository(id).roles.get(login).cloned().unwrap_or_default();
    let rank = ["read", "triage", "write", "maintain", "admin"].iter().position(|known| *known == role);
    let has = |least: usize| rank.unwrap_or(0) >= least;
    let mut shape = repository(state, id);
    shape["permissions"] = json!({"pull": true, "triage": has(1), "push": has(2), "maintain": has(3), "admin": has(4)});
    shape
}

pub fn pull(state: &mut GitHubState, repository_id: i64, number: i32) -> Value {
    let stored = state.repository(repository_id).pulls[&number].clone();
    let base = repository(state, repository_id);
    let mut head = base.clone();
    if stored.is_from_fork {
        head["id"] = (-repository_id).into();
        head["full_name"] = format!("{}/{}", stored.author, base["name"].as_str().unwrap()).into();
    }
    json!({
        "number": number,
        "title": stored.title,
        "state": if stored.is_closed { "closed" } else { "open" },
        "draft": false,
        "locked": stored.is_locked,
        "merged_at": stored.merged_at.map(time),
        "merge_commit_sha": stored.merged_commits.last(),
        "merged_by": stored.merged_at.map(|_| user(state, &stored.author)),
        "html_url": format!("{}/{}/pull/{number}", state.url, base["full_name"].as_str().unwrap()),
        "created_at": time(stored.created_at),
        "user": user(state, &stored.author),
        "head": {"ref": stored.branch, "sha": stored.head(), "repo": head},
        "base": {"ref": stored.base, "sha": "0".repeat(40), "repo": base},
    })
}

pub fn comment(state: &mut GitHubState, comment: &Comment) -> Value {
    json!({
        "id": comment.id,
        "body": comment.body,
        "user": user(state, &comment.author),
        "created_at": time(comment.created_at),
        "updated_at": time(comment.created_at + chrono::TimeDelta::seconds(comment.earlier_bodies.len() as i64)),
        "performed_via_github_app": (comment.author == state.bot()).then(|| app(state)),
    })
}

pub fn check_run(run: &CheckRun) -> Value {
    json!({
        "id": run.id,
        "name": run.name,
        "head_sha": run.commit,
        "external_id": run.external_id,
        "details_url": run.details_url,
        "status": if run.conclusion.is_some() { "completed" } else { "in_progress" },
        "conclusion": run.conclusion,
        "output": {"title": run.title, "summary": run.summary},
        "app": {"id": run.app_id},
        "pull_requests": [],
    })
}
