//! The fake GitHub's endpoints for comments on pull requests.

use chrono::Utc;
use serde_json::{Value, json};

use super::{number, violation};
use crate::github::auth::Actor;
use crate::github::http::{Outcome, Reply, Request};
use crate::github::payloads;
use crate::github::state::{ACTIONS_BOT, Comment, GitHubState};

/// The strictest reading of GitHub's limit.
const LONGEST_BODY: usize = 65_535;
const REACTIONS: [&str; 8] = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"];

pub fn route(state: &mut GitHubState, request: &Request, actor: &Actor, repository: i64, path: &[&str]) -> Outcome {
    let bot = if matches!(actor, Actor::Job { .. }) { ACTIONS_BOT.to_owned() } else { state.bot() };
    match (request.method.as_str(), path) {
        ("PATCH", ["comments", id]) => {
            let body = body(state, request)?;
            let edited = state.edit_comment(repository, number(id)?, &bot, &body).ok_or_else(Reply::not_found)?;
            Ok(Reply::ok(payloads::comment(state, &edited)))
        }
        ("DELETE", ["comments", id]) => {
            state.delete_comment(repository, number(id)?, &bot).map(|_| Reply::empty(204)).ok_or_else(Reply::not_found)
        }
        ("POST", ["comments", id, "reactions"]) => {
            let (id, content, reaction): (i64, _, _) = (number(id)?, request.parameter("content"), state.new_id());
            if !REACTIONS.contains(&content.as_str()) {
                return Err(violation(state, 422, "Validation Failed: there is no such reaction"));
            }
            let comment = state.repository(repository).comments.iter_mut().find(|comment| comment.id == id);
            comment.ok_or_else(Reply::not_found)?.reactions.push(content);
            Ok(Reply::json(201, json!({"id": reaction})))
        }
        (method, [pull, "comments"]) => {
            let stored = state.repository(repository);
            let pull =
                stored.pulls.get(&number(pull)?).filter(|pull| !pull.is_hidden).ok_or_else(Reply::not_found)?.clone();
            match method {
                "GET" => {
                    let own: Vec<_> = stored.comments.iter().filter(|own| own.number == pull.number).cloned().collect();
                    Ok(request.page(own.iter().map(|comment| payloads::comment(state, comment)).collect(), Value::from))
                }
                "POST" if pull.is_locked => {
                    Err(Reply::refusal(403, "Unable to create comment because issue is locked."))
                }
                "POST" => {
                    let body = body(state, request)?;
                    let created = state.add_comment(repository, pull.number, &bot, &body);
                    Ok(Reply::json(201, payloads::comment(state, &created)))
                }
                _ => Err(Reply::not_found()),
            }
        }
        _ => Err(Reply::not_found()),
    }
}

fn body(state: &mut GitHubState, request: &Request) -> Result<String, Reply> {
    match request.json()["body"].as_str() {
        Some(body) if body.len() > LONGEST_BODY => {
            Err(violation(state, 422, "Body is too long (maximum is 65536 characters)"))
        }
        Some(body) if !body.trim().is_empty() => Ok(body.to_owned()),
        _ => Err(violation(state, 422, "Body cannot be blank")),
    }
}

impl GitHubState {
    pub fn add_comment(&mut self, repository: i64, number: i32, author: &str, body: &str) -> Comment {
        let (author, body) = (author.to_owned(), body.to_owned());
        let comment = Comment { id: self.new_id(), number, author, body, created_at: Utc::now(), ..Comment::default() };
        self.repository(repository).comments.push(comment.clone());
        self.emit_for_comment(repository, &comment, &comment.author, json!({"action": "created"}));
        comment
    }

    pub fn edit_comment(&mut self, repository: i64, id: i64, editor: &str, body: &str) -> Option<Comment> {
        let comment = self.repository(repository).comments.iter_mut().find(|comment| comment.id == id)?;
        let before = std::mem::replace(&mut comment.body, body.to_owned());
        comment.earlier_bodies.push(before.clone());
        let comment = comment.clone();
        self.emit_for_comment(
            repository,
            &comment,
            editor,
            json!({"action": "edited", "changes": {"body": {"from": before}}}),
        );
        Some(comment)
    }

    pub fn delete_comment(&mut self, repository: i64, id: i64, by: &str) -> Option<Comment> {
        let comment = self.repository(repository).comments.extract_if(.., |comment| comment.id == id).next()?;
        self.emit_for_comment(repository, &comment, by, json!({"action": "deleted"}));
        Some(comment)
    }

    fn emit_for_comment(&mut self, repository: i64, comment: &Comment, sender: &str, mut payload: Value) {
        payload["issue"] = json!({"number": comment.number, "pull_request": {}});
        payload["comment"] = payloads::comment(self, comment);
        self.emit_for_repository("issue_comment", repository, sender, payload);
    }
}
