//! Starts and stops the server: its database, its job workers and its HTTP listener.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::ServerHandle;
use actix_web::middleware::{Compress, from_fn};
use actix_web::{App, HttpServer, web};
use anyhow::{Context, Result};
use secrecy::ExposeSecret;
use tempfile::TempDir;
use tokio::task::spawn_blocking;

use super::demo;
use crate::db::embedded::PrivatePostgres;
use crate::db::one_time_codes::Purpose;
use crate::jobs::Workers;
use crate::queue::{self, Job};
use crate::settings::Settings;
use crate::state::State;
use crate::{db, http};

const SIGN_IN_LINK_LIFETIME: Duration = Duration::from_secs(3600);
const TIME_TO_FINISH_REQUESTS: Duration = Duration::from_secs(20);
const TIME_TO_FINISH_JOBS: Duration = Duration::from_secs(8);
const SECONDS_TO_SEND_LAST_ANSWERS: u64 = 3;
/// A client that is refused in the middle of its body needs time to finish it, or it sees only a broken connection.
const LINGER: Duration = Duration::from_secs(5);

/// A running server. It needs a multi-threaded Tokio runtime.
pub struct Server {
    state: Arc<State>,
    address: SocketAddr,
    http: ServerHandle,
    workers: Workers,
    postgres: Option<PrivatePostgres>,
    _demo_folder: Option<TempDir>,
}

impl Server {
    pub async fn start(settings: Settings) -> Result<Self> {
        let listener = TcpListener::bind(&settings.listen);
        let listener = listener
            .with_context(|| format!("cannot listen on {}; set KUBEPLAN_LISTEN to another address", settings.listen))?;
        let address = listener.local_addr()?;
        let public_url = settings.public_url.clone().unwrap_or_else(|| match address.ip().is_unspecified() {
            true => format!("http://127.0.0.1:{}", address.port()),
            false => format!("http://{address}"),
        });

        let (database_url, postgres) = database(&settings).await?;
        let pool = db::connect(&database_url).await?;
        db::migrate(&pool).await?;
        let demo_folder = settings.demo.then(TempDir::new).transpose()?;
        let admin_token = settings.admin_token(demo_folder.as_ref().map(TempDir::path))?;
        let state = Arc::new(State::new(pool, settings, public_url, admin_token)?);
        // A key that is wrong is better found now than by the first upload.
        state.app().await?;

        let workers = Workers::start(state.clone()).await?;
        if state.settings.demo {
            demo::load(&state).await?;
        }
        let data = web::Data::from(state.clone());
        let app = move || {
            App::new()
                .wrap(from_fn(http::guard))
                .wrap(from_fn(http::while_available))
                .wrap(http::headers(&data))
                .wrap(Compress::default())
                .wrap(from_fn(http::observe))
                .configure(|config| http::routes(config, data.clone()))
        };
        let running = HttpServer::new(app).disable_signals().shutdown_timeout(SECONDS_TO_SEND_LAST_ANSWERS);
        let running = running.tcp_nodelay(true).client_disconnect_timeout(LINGER);
        let running = running.listen(listener)?.run();
        let http = running.handle();
        tokio::spawn(running);
        queue::enqueue(&state.db, Job::Maintenance).await?;
        Ok(Server { state, address, http, workers, postgres, _demo_folder: demo_folder })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn public_url(&self) -> &str {
        &self.state.public_url
    }

    /// Where the admin token is kept, unless it was given in the settings.
    pub fn admin_token_file(&self) -> Option<&Path> {
        self.state.admin_token_file.as_deref()
    }

    /// Signs a browser in as the admin, once.
    pub async fn sign_in_link(&self) -> Result<String> {
        let code = db::one_time_codes::issue_code(&self.state.db, Purpose::SignIn, SIGN_IN_LINK_LIFETIME).await?;
        Ok(format!("{}/login/once?code={code}", self.state.public_url))
    }

    /// Finishes what is under way. Queued jobs wait for the next server.
    pub async fn stop(self) {
        tracing::info!("stopping");
        // A database connection lives on the thread that opened it, so no HTTP thread may end before all work has.
        let _drained = tokio::time::timeout(TIME_TO_FINISH_REQUESTS, self.state.limits.drain()).await;
        if tokio::time::timeout(TIME_TO_FINISH_JOBS, self.workers.stop()).await.is_err() {
            tracing::warn!("jobs are still running, and will be run again");
        }
        self.http.stop(true).await;
        tokio::time::timeout(Duration::from_secs(2), self.state.db.close()).await.ok();
        spawn_blocking(move || drop(self.postgres)).await.ok();
    }
}

async fn database(settings: &Settings) -> Result<(String, Option<PrivatePostgres>)> {
    let data_dir = match &settings.database_url {
        _ if settings.demo => None,
        Some(url) => return Ok((url.expose_secret().to_owned(), None)),
        None => Some(settings.data_dir()?),
    };
    let binaries = settings.postgres_bin.clone();
    let start = move || match data_dir {
        Some(data_dir) => PrivatePostgres::start(&data_dir, binaries.as_deref()),
        None => PrivatePostgres::throwaway(binaries.as_deref()),
    };
    let postgres = spawn_blocking(start).await??;
    Ok((postgres.url("postgres"), Some(postgres)))
}
