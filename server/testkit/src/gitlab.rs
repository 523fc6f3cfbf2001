//! A GitLab on loopback, with one project and one merge request, number 7.

use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};

use actix_web::web::{Bytes, to};
use actix_web::{App, HttpRequest, HttpResponse, HttpServer};
use chrono::Utc;
use serde_json::{Value, json};
use tokio::sync::oneshot;

pub const PROJECT: &str = "acme/platform/infra";
pub const HEAD: &str = "1111111111111111111111111111111111111111";
pub const MERGE_COMMIT: &str = "2222222222222222222222222222222222222222";
pub const ACCESS_TOKEN: &str = "glpat-for-tests";
pub const JOB_TOKEN: &str = "glcbt-for-tests";
/// Each user's name and access level. A user's id is the position here.
const MEMBERS: [(&str, u32); 4] = [("project_bot", 20), ("author", 30), ("maintainer", 40), ("reporter", 20)];

#[derive(Default)]
struct State {
    notes: Vec<Value>,
    is_merged: bool,
    /// By path. Every revision has the same.
    files: std::collections::BTreeMap<String, String>,
}

/// Stops when it is dropped.
pub struct FakeGitLab {
    /// The value of `CI_API_V4_URL`.
    pub api: String,
    state: Arc<Mutex<State>>,
    _running: oneshot::Sender<()>,
}

impl FakeGitLab {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = format!("http://{}/api/v4", listener.local_addr().unwrap());
        let (state, (running, stopped)) = (Arc::<Mutex<State>>::default(), oneshot::channel());
        let shared = state.clone();
        let app = move || {
            let state = shared.clone();
            App::new().default_service(to(move |request: HttpRequest, body: Bytes| {
                std::future::ready(answer(&mut state.lock().unwrap(), &request, &body))
            }))
        };
        std::thread::spawn(move || {
            actix_web::rt::System::new().block_on(async {
                actix_web::rt::spawn(HttpServer::new(app).workers(1).disable_signals().listen(listener).unwrap().run());
                stopped.await.ok();
            });
        });
        FakeGitLab { api, state, _running: running }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// `user` is `author`, `maintainer` or `reporter`.
    pub fn comment(&self, user: &str, body: &str) {
        self.state().add_note(MEMBERS.iter().position(|(name, _)| *name == user).unwrap(), body);
    }

    pub fn set_file(&self, path: &str, content: &str) {
        self.state().files.insert(path.into(), content.into());
    }

    pub fn merge(&self) {
        self.state().is_merged = true;
    }

    /// The notes that were written with the access token.
    pub fn bot_notes(&self) -> Vec<String> {
        let state = self.state();
        state
            .notes
            .iter()
            .filter(|note| note["author"]["id"] == 0)
            .map(|note| note["body"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl State {
    fn add_note(&mut self, user: usize, body: &str) -> Value {
        let note = json!({"id": self.notes.len(), "body": body, "author": member(user), "created_at": Utc::now().to_rfc3339(), "system": false});
        self.notes.push(note.clone());
        note
    }

    fn merge_request(&self) -> Value {
        json!({
            "iid": 7, "state": if self.is_merged { "merged" } else { "opened" }, "sha": HEAD, "target_branch": "main",
            "author": member(1), "web_url": "https://gitlab.example/mr/7",
            "merge_commit_sha": self.is_merged.then_some(MERGE_COMMIT), "squash_commit_sha": null,
        })
    }
}

fn member(id: usize) -> Value {
    json!({"id": id, "username": MEMBERS[id].0, "access_level": MEMBERS[id].1})
}

fn answer(state: &mut State, request: &HttpRequest, body: &[u8]) -> HttpResponse {
    let has = |header: &str, token: &str| request.headers().get(header).is_some_and(|given| given == token);
    let path = request
        .uri()
        .path()
        .trim_start_matches("/api/v4")
        .replace(&format!("/projects/{}", PROJECT.replace('/', "%2F")), "project");
    let path: Vec<&str> = path.split('/').collect();
    // A job's token may read a commit's merge requests, and little else.
    let job_token_may_read = has("job-token", JOB_TOKEN) && path.last() == Some(&"merge_requests");
    if !has("private-token", ACCESS_TOKEN) && !job_token_may_read {
        return HttpResponse::Unauthorized().json(json!({"message": "401 Unauthorized"}));
    }
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let text = body["body"].as_str().unwrap_or_default();
    assert!(!text.lines().any(|line| line.starts_with('/')), "GitLab would run a line as a quick action:\n{text}");
    let found = match (request.method().as_str(), &path[..]) {
        ("GET", ["", "user"]) => member(0),
        ("GET", ["project"]) => json!({"visibility": "private"}),
        ("GET", ["project", "members", "all", id]) => member(id.parse().unwrap()),
        ("GET", ["project", "repository", "commits", MERGE_COMMIT, "merge_requests"]) => json!([state.merge_request()]),
        ("GET", ["project", "repository", "files", file])
            if let Some(content) = state.files.get(&file.replace("%2F", "/")) =>
        {
            json!({"encoding": "base64", "content": base64::Engine::encode(&base64::prelude::BASE64_STANDARD, content)})
        }
        ("GET", ["project", "repository", "tree"]) => {
            let is_below = |file: &&String| {
                file.split_once('/')
                    .is_some_and(|(folder, _)| request.query_string().contains(&format!("path={folder}&")))
            };
            state.files.keys().filter(is_below).map(|file| json!({"type": "blob", "path": file})).collect()
        }
        ("GET", ["project", "merge_requests", "7"]) => state.merge_request(),
        ("GET", ["project", "merge_requests", "7", "notes"]) if request.query_string().contains("sort=asc") => {
            json!(state.notes)
        }
        ("POST", ["project", "merge_requests", "7", "notes"]) => state.add_note(0, text),
        ("PUT", ["project", "merge_requests", "7", "notes", id]) => {
            let note = &mut state.notes[id.parse::<usize>().unwrap()];
            note["body"] = text.into();
            note.clone()
        }
        _ => return HttpResponse::NotFound().json(json!({"message": "404 Not Found"})),
    };
    HttpResponse::Ok().json(found)
}
