//! The fake GitHub's endpoints for one repository: its files, its collaborators and its pull requests.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{checks, comments, number};
use crate::github::auth::Actor;
use crate::github::http::{Outcome, Reply, Request};
use crate::github::payloads;
use crate::github::state::{GitHubState, StoredPull};

const MOST_FILES_LISTED: usize = 3000;
const MOST_COMMITS_LISTED: usize = 250;
const LARGEST_FILE_IN_JSON: usize = 1 << 20;

pub fn route(state: &mut GitHubState, request: &Request, actor: &Actor, id: i64, path: &[&str]) -> Outcome {
    if path == ["installation"] {
        actor.must_be_app()?;
        let installation = state.repository(id).installation.ok_or_else(Reply::not_found)?;
        return Ok(Reply::ok(payloads::installation(state, installation)));
    }
    if !actor.sees(state, id) {
        return Err(Reply::not_found());
    }
    let permission = match path.first().copied() {
        Some("actions") => "actions",
        Some("contents") => "contents",
        Some("pulls" | "issues") => "pull_requests",
        Some("commits") if path.last() == Some(&"pulls") => "pull_requests",
        Some("check-runs" | "commits") => "checks",
        _ => "metadata",
    };
    actor.needs(state, request, id, permission, if request.method == "GET" { "read" } else { "write" })?;
    match (request.method.as_str(), path, actor) {
        (_, ["issues", rest @ ..], _) => comments::route(state, request, actor, id, rest),
        ("GET", ["commits", commit, "pulls"], _) => pulls_with(state, request, id, commit),
        ("POST", ["actions", "runs", run, how], _) => {
            state.repository(id).reruns.push(format!("{run}/{how}"));
            Ok(Reply::json(201, json!({})))
        }
        (_, ["check-runs" | "commits", ..], _) => checks::route(state, request, id, path),
        ("GET", [], Actor::User(login)) => Ok(Reply::ok(payloads::repository_for(state, id, login))),
        ("GET", [], _) => Ok(Reply::ok(payloads::repository(state, id))),
        ("GET", ["actions", "runs", rest @ ..], _) => workflow_runs(state, request, id, rest),
        ("GET", ["contents", file @ ..], _) => contents(state, request, id, &file.join("/")),
        ("GET", ["collaborators", login, "permission"], _) => access(state, id, login),
        ("GET", ["pulls", rest @ ..], _) => pulls(state, request, id, rest),
        _ => Err(Reply::not_found()),
    }
}

fn contents(state: &mut GitHubState, request: &Request, id: i64, path: &str) -> Outcome {
    let revision = Some(request.parameter("ref")).filter(|given| !given.is_empty()).unwrap_or_else(|| "main".into());
    let files = state.repository(id).files.iter().filter(|((own, _), _)| *own == revision);
    let entry = |((_, file), content): (&(String, String), &Vec<u8>)| {
        let below = file.strip_prefix(path)?.strip_prefix('/')?;
        let (name, kind) = below.split_once('/').map_or((below, "file"), |(folder, _)| (folder, "dir"));
        Some((
            name.to_owned(),
            json!({"type": kind, "path": format!("{path}/{name}"), "sha": BASE64_STANDARD.encode(content)}),
        ))
    };
    let listed: std::collections::BTreeMap<_, _> = files.filter_map(entry).collect();
    if !listed.is_empty() {
        return Ok(Reply::ok(listed.into_values().collect()));
    }
    let content = state.repository(id).files.get(&(revision, path.to_owned())).ok_or_else(Reply::not_found)?;
    if content.len() > LARGEST_FILE_IN_JSON {
        return Ok(Reply::ok(json!({"type": "file", "path": path, "encoding": "none", "content": ""})));
    }
    let lines: String = content.chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    Ok(Reply::ok(json!({"type": "file", "path": path, "encoding": "base64", "content": lines})))
}

/// On a public repository a stranger has `read`.
fn access(state: &mut GitHubState, id: i64, login: &str) -> Outcome {
    if !state.users.contains_key(login) {
        return Err(Reply::not_found());
    }
    let stored = state.repository(id);
    let role = stored.roles.get(login).cloned().unwrap_or_else(|| if stored.private { "none" } else { "read" }.into());
    let permission = match role.as_str() {
        "maintain" => "write",
        "triage" => "read",
        other => other,
    };
    Ok(Reply::ok(json!({"permission": permission, "role_name": role, "user": payloads::user(state, login)})))
}

fn pulls(state: &mut GitHubState, request: &Request, id: i64, path: &[&str]) -> Outcome {
    let Some((first, rest)) = path.split_first() else {
        let open: Vec<i32> = state
            .repository(id)
            .pulls
            .values()
            .filter(|pull| !pull.is_closed && !pull.is_hidden)
            .map(|pull| pull.number)
            .collect();
        return Ok(
            request.page(open.into_iter().rev().map(|number| payloads::pull(state, id, number)).collect(), Value::from)
        );
    };
    let pull = state.repository(id).pulls.get(&number(first)?).filter(|pull| !pull.is_hidden);
    let pull = pull.ok_or_else(Reply::not_found)?.clone();
    let items = match rest {
        [] => return Ok(Reply::ok(payloads::pull(state, id, pull.number))),
        ["commits"] => pull.commits.iter().take(MOST_COMMITS_LISTED).map(|sha| json!({"sha": sha})).collect(),
        ["reviews"] => {
            let review =
                |(login, verdict): &(String, String)| json!({"user": payloads::user(state, login), "state": verdict});
            pull.reviews.iter().map(review).collect()
        }
        ["files"] if pull.is_too_large_to_diff => {
            return Err(Reply::refusal(422, "Server Error: Sorry, this diff is taking too long to generate."));
        }
        ["files"] => pull.files.iter().take(MOST_FILES_LISTED).map(|file| changed_file(file)).collect(),
        _ => return Err(Reply::not_found()),
    };
    Ok(request.page(items, Value::from))
}

/// As in every list of pull requests, `merged_by` is left out.
fn pulls_with(state: &mut GitHubState, request: &Request, id: i64, commit: &str) -> Outcome {
    let stored = state.repository(id);
    if !stored.commits.contains(commit) {
        return Err(Reply::refusal(422, "No commit found for SHA"));
    }
    let has_commit = |pull: &&StoredPull| pull.commits.iter().chain(&pull.merged_commits).any(|own| own == commit);
    let numbers: Vec<i32> = stored.pulls.values().filter(has_commit).map(|pull| pull.number).collect();
    let mut pulls: Vec<Value> = numbers.into_iter().map(|number| payloads::pull(state, id, number)).collect();
    pulls.iter_mut().for_each(|pull| _ = pull.as_object_mut().unwrap().remove("merged_by"));
    Ok(request.page(pulls, Value::from))
}

fn workflow_runs(state: &mut GitHubState, request: &Request, id: i64, path: &[&str]) -> Outcome {
    let mut runs = state.repository(id).workflow_runs.iter().rev();
    match path {
        [] => {
            let of_commit = runs.filter(|run| run.commit == request.parameter("head_sha"));
            Ok(request.counted_page("workflow_runs", of_commit.map(|run| run.shape()).collect()))
        }
        [run_id] => runs
            .find(|run| run.id.to_string() == *run_id)
            .map(|run| Reply::ok(run.shape()))
            .ok_or_else(Reply::not_found),
        _ => Err(Reply::not_found()),
    }
}

fn changed_file(file: &str) -> Value {
    match file.split_once(" -> ") {
        Some((old, new)) => json!({"filename": new, "previous_filename": old, "status": "renamed"}),
        None => json!({"filename": file, "status": "modified"}),
    }
}
