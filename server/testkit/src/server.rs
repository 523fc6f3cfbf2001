//! Runs a kubeplan server inside the test's process, on threads of its own.

use std::ops::Deref;
use std::time::Duration;

use clap::{Args, FromArgMatches};
use kubeplan_service::{Options, Server, Settings};
use tokio::sync::{mpsc, oneshot};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::github::{Repository, WorkflowRun};
use crate::{Client, Database, FakeGitHub};

pub const ADMIN_TOKEN: &str = "admin-token-for-tests";
pub const SECRET_KEY: &str = "secret-key-for-tests-0123456789";

/// Where nothing listens, so that a server without a fake has no GitHub to call.
const NO_GITHUB: &str = "http://127.0.0.1:1";

/// From flags alone: the environment is not read. A later flag overrides an earlier one.
pub fn settings(flags: &[String]) -> Result<Settings, String> {
    let command = Options::augment_args(clap::Command::new("serve").no_binary_name(true).args_override_self(true));
    let matches = command.mut_args(|flag| flag.env(None)).try_get_matches_from(flags).map_err(|why| why.to_string())?;
    Settings::try_from(Options::from_arg_matches(&matches).unwrap()).map_err(|why| format!("{why:#}"))
}

type Tuning = std::sync::Arc<dyn Fn(&mut Settings) + Send + Sync>;

#[derive(Clone, Default)]
pub struct ServerBuilder {
    database: Option<Database>,
    github: Option<FakeGitHub>,
    flags: Vec<String>,
    tunings: Vec<Tuning>,
}

impl ServerBuilder {
    /// Gives the server the fake's App, and sends it the fake's webhooks.
    pub fn github(self, github: &FakeGitHub) -> Self {
        self.github_without_app(github).flags(github.app_flags())
    }

    /// For a server that is to register its App.
    pub fn github_without_app(self, github: &FakeGitHub) -> Self {
        ServerBuilder { github: Some(github.clone()), ..self }
    }

    pub fn database(self, database: &Database) -> Self {
        ServerBuilder { database: Some(database.clone()), ..self }
    }

    /// Such as `--max-plan-bytes=1000`.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Changes what has no flag, such as `timing`.
    pub fn tune(mut self, tuning: impl Fn(&mut Settings) + Send + Sync + 'static) -> Self {
        self.tunings.push(std::sync::Arc::new(tuning));
        self
    }

    /// All the flags that the server gets, to hand to `settings` or to a process.
    pub fn all_flags(&self) -> Vec<String> {
        let mut flags = vec![
            "--listen=127.0.0.1:0".to_owned(),
            format!("--admin-token={ADMIN_TOKEN}"),
            format!("--secret-key={SECRET_KEY}"),
        ];
        flags.extend(self.database.iter().map(|database| format!("--database-url={}", database.url)));
        flags.extend(FakeGitHub::host_flags(self.github.as_ref().map_or(NO_GITHUB, FakeGitHub::url)));
        let name = |flag: &String| flag.split('=').next().map(str::to_owned);
        flags.retain(|usual| !self.flags.iter().any(|given| name(given) == name(usual)));
        flags.into_iter().chain(self.flags.iter().cloned()).collect()
    }

    pub async fn start(self) -> TestServer {
        self.try_start().await.unwrap()
    }

    pub async fn try_start(mut self) -> Result<TestServer, String> {
        let filter: Targets = std::env::var("KUBEPLAN_LOG").as_deref().unwrap_or("warn").parse().unwrap();
        let log = tracing_subscriber::fmt::layer().with_test_writer();
        tracing_subscriber::registry().with(filter).with(log).try_init().ok();
        let database = match self.database.clone() {
            Some(database) => database,
            None => self.database.insert(Database::new().await).clone(),
        };
        let mut settings = settings(&self.all_flags())?;
        settings.timing.first_retry = Duration::from_millis(20);
        settings.timing.time_to_earn_a_call = Duration::from_millis(1);
        settings.timing.write_gap = Duration::ZERO;
        settings.timing.call_timeout = Duration::from_secs(30);
        // No test may depend on how fast the machine is.
        settings.timing.cache_lifetime = Duration::from_secs(3600);
        self.tunings.iter().for_each(|tune| tune(&mut settings));

        let (started, has_started) = oneshot::channel();
        let (link_requests, requests) = mpsc::unbounded_channel();
        let thread = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
            runtime.unwrap().block_on(run(settings, started, requests));
        });
        let (url, public_url) = has_started.await.unwrap()?;
        self.github.iter().for_each(|github| github.point_app_at(&url));
        Ok(TestServer { client: Client::new(&url), public_url, database, builder: self, link_requests, thread })
    }
}

/// Serves until nobody can ask for a link any more.
async fn run(
    settings: Settings,
    started: oneshot::Sender<Result<(String, String), String>>,
    mut link_requests: mpsc::UnboundedReceiver<oneshot::Sender<String>>,
) {
    let server = match Server::start(settings).await {
        Ok(server) => server,
        Err(why) => return drop(started.send(Err(format!("{why:#}")))),
    };
    started.send(Ok((format!("http://{}", server.address()), server.public_url().to_owned()))).ok();
    while let Some(reply) = link_requests.recv().await {
        reply.send(server.sign_in_link().await.unwrap()).ok();
    }
    server.stop().await;
}

/// Stops when dropped. It is also a [`Client`] with the admin token.
pub struct TestServer {
    pub database: Database,
    pub public_url: String,
    client: Client,
    builder: ServerBuilder,
    link_requests: mpsc::UnboundedSender<oneshot::Sender<String>>,
    thread: std::thread::JoinHandle<()>,
}

impl Deref for TestServer {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl TestServer {
    pub fn builder() -> ServerBuilder {
        ServerBuilder::default()
    }

    /// Without a GitHub App.
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    pub async fn with_github() -> (Self, FakeGitHub) {
        let github = FakeGitHub::start();
        let server = Self::builder().github(&github).start().await;
        server.wait_until_idle().await;
        (server, github)
    }

    /// Waits until every webhook is delivered and every job is done.
    pub async fn wait_until_idle(&self) {
        self.database.wait_until_idle(self.builder.github.as_ref()).await;
    }

    /// A client with the OIDC token of an Actions job on this ref, such as `refs/pull/1/merge`.
    pub fn as_actions(&self, repository: &Repository, git_ref: &str) -> Client {
        self.with_token(&repository.actions_token(git_ref, &self.public_url))
    }

    /// A client with the OIDC token of a job of this run.
    pub fn as_job_of(&self, run: &WorkflowRun) -> Client {
        self.with_token(&run.token(&self.public_url))
    }

    pub async fn sign_in_link(&self) -> String {
        let (reply, link) = oneshot::channel();
        self.link_requests.send(reply).unwrap();
        link.await.unwrap()
    }

    pub fn flags(&self) -> Vec<String> {
        self.builder.all_flags()
    }

    /// Returns what starts it again, on the same database and another port.
    pub async fn stop(self) -> ServerBuilder {
        drop(self.link_requests);
        tokio::task::spawn_blocking(|| self.thread.join().unwrap()).await.unwrap();
        self.builder
    }
}
