//! The fake GitHub's endpoints for check runs.

use serde_json::{Value, json};

use super::{number, violation};
use crate::github::http::{Outcome, Reply, Request};
use crate::github::payloads;
use crate::github::state::{CheckRun, GitHubState};

const LONGEST_OUTPUT: usize = 65_535;
const CONCLUSIONS: [&str; 7] =
    ["action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out"];

pub fn route(state: &mut GitHubState, request: &Request, repository: i64, path: &[&str]) -> Outcome {
    let body = request.json();
    if let Some(mistake) = mistake(&body) {
        return Err(violation(state, 422, mistake));
    }
    match (request.method.as_str(), path) {
        ("POST", ["check-runs"]) => {
            let commit = request.parameter("head_sha");
            if !state.repository(repository).commits.contains(&commit) || !body["name"].is_string() {
                return Err(violation(state, 422, "A check run needs a name, and the SHA of a commit"));
            }
            let mut run = CheckRun { id: state.new_id(), app_id: state.app.id, commit, ..CheckRun::default() };
            update(&mut run, &body);
            let shape = payloads::check_run(&run);
            state.repository(repository).check_runs.push(run);
            state.emit_for_repository(
                "check_run",
                repository,
                &state.bot(),
                json!({"action": "created", "check_run": shape}),
            );
            Ok(Reply::json(201, shape))
        }
        ("PATCH", ["check-runs", id]) => {
            let id: i64 = number(id)?;
            let run = state
                .repository(repository)
                .check_runs
                .iter_mut()
                .find(|run| run.id == id)
                .ok_or_else(Reply::not_found)?;
            update(run, &body);
            Ok(Reply::ok(payloads::check_run(run)))
        }
        ("GET", ["commits", commit, "check-runs"]) => {
            let (name, app) = (request.parameter("check_name"), request.parameter("app_id"));
            let runs = state.repository(repository).check_runs.iter().rev();
            let runs = runs.filter(|run| run.commit == *commit && (name.is_empty() || run.name == name));
            let runs = runs.filter(|run| app.is_empty() || run.app_id.to_string() == app);
            let most = if request.parameter("filter") == "all" { usize::MAX } else { 1 };
            Ok(request.counted_page("check_runs", runs.take(most).map(payloads::check_run).collect()))
        }
        _ => Err(Reply::not_found()),
    }
}

fn mistake(body: &Value) -> Option<&'static str> {
    let output = &body["output"];
    let length = |value: &Value| value.as_str().map_or(0, str::len);
    let count = |value: &Value| value.as_array().map_or(0, Vec::len);
    let mistakes = [
        (
            output.is_object() && !(output["title"].is_string() && output["summary"].is_string()),
            "Output needs a title and a summary",
        ),
        (length(&output["summary"]).max(length(&output["text"])) > LONGEST_OUTPUT, "Only 65535 characters are allowed"),
        (count(&output["annotations"]) > 50 || count(&body["actions"]) > 3, "Too many annotations or actions"),
        (body["status"] == "completed" && body["conclusion"].is_null(), "A completed run needs a conclusion"),
        (
            body.get("conclusion").is_some_and(|given| !CONCLUSIONS.iter().any(|known| given == known)),
            "No such conclusion",
        ),
    ];
    mistakes.into_iter().find(|(is_made, _)| *is_made).map(|(_, mistake)| mistake)
}

/// A completed run keeps its conclusion, although the call succeeds.
fn update(run: &mut CheckRun, body: &Value) {
    let fields = [
        (&mut run.name, &body["name"]),
        (&mut run.external_id, &body["external_id"]),
        (&mut run.details_url, &body["details_url"]),
        (&mut run.title, &body["output"]["title"]),
        (&mut run.summary, &body["output"]["summary"]),
    ];
    for (field, given) in fields {
        if let Some(given) = given.as_str() {
            *field = given.to_owned();
        }
    }
    run.conclusion = run.conclusion.take().or_else(|| body["conclusion"].as_str().map(str::to_owned));
}
