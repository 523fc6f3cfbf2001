//! A stateful GitHub on loopback, laid out as GitHub Enterprise Server is. It refuses what GitHub refuses.
//!
//! Tests act as people do, through [`Repository`] and [`Pull`], and each act sends its signed webhook.

mod auth;
mod controls;
mod faults;
mod http;
mod keys;
mod oauth;
mod payloads;
mod pull;
mod repository;
mod rest;
mod state;
mod web;
mod webhooks;
mod workflows;

use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use actix_web::web::{Bytes, PayloadConfig};
use actix_web::{App, HttpRequest, HttpServer};
use serde_json::{Value, json};
use tokio::sync::oneshot;

pub use controls::serve_controls;
pub use faults::{Call, Fault};
pub use keys::{sign_as_issuer, sign_as_stranger};
pub use pull::{MergeEntry, Pull};
pub use repository::Repository;
pub use state::{AppSettings, CheckRun, Comment};
pub use webhooks::{Delivery, signature};
pub use workflows::WorkflowRun;

use state::GitHubState;

pub const WEBHOOK_SECRET: &str = "webhook-secret-for-tests";
pub const CLIENT_ID: &str = "Iv23fakeclient";
pub const CLIENT_SECRET: &str = "client-secret-for-tests";

#[derive(Clone)]
struct Shared(Arc<Mutex<GitHubState>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, GitHubState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stops when its last clone is dropped.
#[derive(Clone)]
pub struct FakeGitHub {
    url: String,
    state: Shared,
    _running: Arc<oneshot::Sender<()>>,
}

impl FakeGitHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Shared(Arc::new(Mutex::new(GitHubState::new(&url))));
        let (running, stopped) = oneshot::channel();
        let shared = state.clone();
        std::thread::spawn(move || actix_web::rt::System::new().block_on(serve(listener, shared, stopped)));
        FakeGitHub { url, state, _running: Arc::new(running) }
    }

    /// The web address. The API is under `/api/v3`.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn host_flags(url: &str) -> [String; 3] {
        [
            format!("--github-web-url={url}"),
            format!("--github-api-url={url}/api/v3"),
            format!("--oidc-issuer={url}/_services/token"),
        ]
    }

    pub fn app_flags(&self) -> Vec<String> {
        vec![
            format!("--github-app-id={}", state::APP_ID),
            format!("--github-private-key={}", keys::APP.pem),
            format!("--github-webhook-secret={WEBHOOK_SECRET}"),
            format!("--github-client-id={CLIENT_ID}"),
            format!("--github-client-secret={CLIENT_SECRET}"),
        ]
    }

    /// Sets the App's webhook and sign-in callback to those of the server at this address.
    pub fn point_app_at(&self, server: &str) {
        self.change_app(|app| {
            app.hook_url = Some(format!("{server}/webhooks/github"));
            app.callback_urls.push(format!("{server}/login/github/callback"));
        });
    }

    /// Installations get changed permissions at once, but a token keeps those that it was made with.
    pub fn change_app<T>(&self, change: impl FnOnce(&mut AppSettings) -> T) -> T {
        change(&mut self.state.lock().app)
    }

    /// A private repository with the App installed on it.
    pub fn add_repository(&self, full_name: &str) -> Repository {
        let repository = self.add_repository_without_app(full_name);
        repository.install();
        repository
    }

    pub fn add_repository_without_app(&self, full_name: &str) -> Repository {
        Repository { id: self.state.lock().add_repository(full_name), github: self.clone() }
    }

    /// Suspends or resumes the installation on an account.
    pub fn suspend(&self, account: &str, suspended: bool) {
        let mut state = self.state.lock();
        let id = state.installation_of(account);
        state.installations.get_mut(&id).unwrap().suspended = suspended;
        state.emit_for_installation("installation", if suspended { "suspend" } else { "unsuspend" }, id);
    }

    /// An organization or a person takes another login.
    pub fn rename_account(&self, old: &str, new: &str) {
        let mut state = self.state.lock();
        let (id, account_id) = (state.installation_of(old), state.user_id(old));
        state.users.remove(old);
        state.users.insert(new.into(), account_id);
        state.installations.get_mut(&id).unwrap().account = new.into();
        if state.app.owner == old {
            state.app.owner = new.into();
        }
        for stored in state.repositories.values_mut().filter(|stored| stored.owner() == old) {
            let renamed = stored.full_name.replacen(old, new, 1);
            stored.former_names.push(std::mem::replace(&mut stored.full_name, renamed));
        }
        state.emit_for_installation("installation_target", "renamed", id);
    }

    /// The account's owner accepts what the App now asks for.
    pub fn accept_permissions(&self, account: &str) {
        let mut state = self.state.lock();
        let id = state.installation_of(account);
        state.emit_for_installation("installation", "new_permissions_accepted", id);
    }

    /// Removes the installation on an account.
    pub fn uninstall(&self, account: &str) {
        let mut state = self.state.lock();
        let id = state.installation_of(account);
        state.emit_for_installation("installation", "deleted", id);
        state.installations.remove(&id);
        state
            .repositories
            .values_mut()
            .for_each(|stored| stored.installation.take_if(|own| *own == id).map_or((), drop));
    }

    /// Deletes the App with its installations, and sends no event. The next App that is registered has another id.
    pub fn delete_app(&self) {
        let mut state = self.state.lock();
        state.app.id += 1;
        state.installations.clear();
        state.installation_tokens.clear();
        state.user_tokens.clear();
        state.repositories.values_mut().for_each(|stored| stored.installation = None);
    }

    /// The person is made if there is none.
    pub fn user_id(&self, login: &str) -> i64 {
        self.state.lock().user_id(login)
    }

    /// Who browsers are on GitHub. They authorise the App at once; with nobody, they are shown a form for a login.
    pub fn sign_in_as(&self, login: &str) {
        self.state.lock().browser_user = Some(login.to_owned());
    }

    /// The person takes back the App's authorisation: their tokens die, and the webhook says so.
    pub fn revoke_authorization(&self, login: &str) {
        let mut state = self.state.lock();
        state.user_tokens.retain(|token| token.login != login);
        let sender = payloads::user(&mut state, login);
        state.emit("github_app_authorization", json!({"action": "revoked", "sender": sender}));
    }

    /// Every installation's and person's access token now gives 401. Refresh tokens go on working.
    pub fn expire_tokens(&self) {
        let mut state = self.state.lock();
        state.installation_tokens.clear();
        state.user_tokens.iter_mut().for_each(|token| token.is_expired = true);
    }

    /// Signs OIDC tokens with a new key from now on.
    pub fn rotate_oidc_key(&self) {
        self.state.lock().oidc_key_ids.push(format!("key-{}", fastrand::u32(..)));
    }

    /// Sends any event.
    pub fn send_event(&self, name: &str, payload: Value) {
        self.state.lock().emit(name, payload);
    }

    /// What was sent that GitHub would never take.
    pub fn violations(&self) -> Vec<String> {
        self.state.lock().violations.clone()
    }
}

async fn serve(listener: TcpListener, state: Shared, stopped: oneshot::Receiver<()>) {
    let courier = actix_web::rt::spawn(webhooks::deliver_for_ever(state.clone()));
    let app = move || {
        let state = state.clone();
        let handler = move |request: HttpRequest, body: Bytes| faults::answer(state.clone(), request, body);
        App::new().app_data(PayloadConfig::new(25 << 20)).default_service(actix_web::web::to(handler))
    };
    // A connection that the fake closes just as it is used again would be a fault that no test asked for.
    let server = HttpServer::new(app).workers(1).keep_alive(Duration::from_secs(3600)).disable_signals();
    let server = server.client_request_timeout(Duration::ZERO).listen(listener).unwrap().run();
    let handle = server.handle();
    actix_web::rt::spawn(server);
    stopped.await.ok();
    courier.abort();
    handle.stop(false).await;
}
