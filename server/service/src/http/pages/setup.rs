//! The page at `/setup`, which registers the GitHub App through GitHub's manifest flow.

use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::web::{Data, Query};
use askama::Template;
use serde::Deserialize;

use super::context::PageContext;
use super::view::params::Params;
use super::{Page, page, redirect};
use crate::base::names::{self, RepositoryName};
use crate::db::installations;
use crate::db::one_time_codes::{self, Purpose};
use crate::error::{Error, Result};
use crate::github;
use crate::github::models::AppProfile;
use crate::http::access;
use crate::queue::{self, Job};
use crate::state::State;

/// GitHub allows the flow an hour.
const STATE_LIFETIME: Duration = Duration::from_secs(3600);
const LONGEST_APP_NAME: usize = 34;

#[derive(Template)]
#[template(path = "setup.html")]
struct SetupPage {
    context: PageContext,
    step: Step,
    /// What GitHub says of the stored App, if a new one is to take its place.
    lost_app: Option<github::Error>,
}

enum Step {
    /// Why it cannot be done yet.
    Blocked(&'static str),
    ChooseOwner {
        is_name_wrong: bool,
    },
    Register {
        action: String,
        manifest: String,
    },
    Registered(github::Result<AppProfile>),
}

enum PresentApp {
    Absent,
    /// It was registered here, and GitHub no longer knows it or its key.
    Lost(github::Error),
    InUse(github::Result<AppProfile>),
}

async fn present_app(state: &State) -> Result<PresentApp> {
    let Some(app) = state.app().await? else { return Ok(PresentApp::Absent) };
    // An App in the settings would take precedence over a new one.
    let is_stored = state.settings.credentials.is_none();
    Ok(match state.with_breaker(app.current_profile()).await {
        Err(error @ (github::Error::NotFound | github::Error::Refused { status: 401, .. })) if is_stored => {
            PresentApp::Lost(error)
        }
        answer => PresentApp::InUse(answer),
    })
}

#[derive(Deserialize)]
pub struct OwnerQuery {
    /// Empty for the admin's own account.
    organization: Option<String>,
}

pub async fn show(state: Data<State>, request: HttpRequest, query: Query<OwnerQuery>) -> Page {
    access::admin(&request).await?;
    let context = PageContext::of(&request).await?;
    let lost_app = match present_app(&state).await? {
        PresentApp::Absent => None,
        PresentApp::Lost(error) => Some(error),
        PresentApp::InUse(profile) => {
            return page(&SetupPage { context, step: Step::Registered(profile), lost_app: None });
        }
    };
    let step = match query.organization.as_deref().map(str::trim) {
        _ if state.settings.demo => Step::Blocked(
            "The demo cannot register a GitHub App, because its database is temporary. Run kubeplan serve without \
             --demo.",
        ),
        _ if state.cipher.is_none() => Step::Blocked(
            "kubeplan needs a key to encrypt the App's credentials. Set KUBEPLAN_SECRET_KEY to the same value on \
             every replica, and restart kubeplan. Generate the key with: openssl rand -hex 32",
        ),
        None => Step::ChooseOwner { is_name_wrong: false },
        Some(organization) => registration(&state, organization, context.params.is("outsiders", "true")).await?,
    };
    page(&SetupPage { context, step, lost_app })
}

/// `outsiders` says whether people outside the organization are to sign in.
async fn registration(state: &State, organization: &str, outsiders: bool) -> Result<Step> {
    let (settings, name) = match organization {
        "" => ("settings".to_owned(), "kubeplan".to_owned()),
        _ if RepositoryName::new(organization, "any").is_err() => return Ok(Step::ChooseOwner { is_name_wrong: true }),
        // An App's name is unique on all of GitHub.
        _ => (format!("organizations/{organization}/settings"), format!("kubeplan-{organization}")),
    };
    // Nobody but its owner could sign in with a person's private App, and no other account could install it.
    let is_public = outsiders || organization.is_empty() || !state.settings.other_accounts.is_empty();
    let code = one_time_codes::issue_code(&state.db, Purpose::RegisterApp, STATE_LIFETIME).await?;
    Ok(Step::Register {
        action: format!("{}/{settings}/apps/new?state={code}", state.settings.hosts.web),
        manifest: github::manifest(&name[..name.len().min(LONGEST_APP_NAME)], &state.public_url, is_public).to_string(),
    })
}

impl SetupPage {
    fn is_unreachable(&self) -> bool {
        names::is_local(&self.context.public_url)
    }
}

pub async fn callback(state: Data<State>, request: HttpRequest) -> Page {
    access::admin(&request).await?;
    let params = Params::parse(request.query_string());
    let (Some(code), Some(cipher)) = (params.get("code"), &state.cipher) else { return Ok(redirect("/setup")) };
    match present_app(&state).await? {
        // GitHub cannot say just now whether the App is lost. Reloading the page tries again.
        PresentApp::InUse(Err(error)) if !error.is_permanent() => return Err(Error::from(error).into()),
        PresentApp::InUse(_) => return Ok(redirect("/setup")),
        PresentApp::Absent | PresentApp::Lost(_) => {}
    }
    let settings = &state.settings;
    let anonymous =
        github::Client::anonymous(&settings.hosts.api, settings.timing.call_timeout).map_err(Error::from)?;

    // The state is spent only with the commit, so that reloading the page retries after a failure of GitHub's.
    let mut transaction = state.db.begin().await?;
    if !one_time_codes::redeem_code(&mut *transaction, Purpose::RegisterApp, params.text("state")).await? {
        return Err(Error::Forbidden(
            "this registration was not started on this server, or took over an hour; start again at /setup".into(),
        )
        .into());
    }
    let registered = github::register(&anonymous, code).await.map_err(Error::from)?;
    state.store_app(cipher, &registered.credentials).await?;
    installations::forget_all(&mut *transaction).await?;
    queue::enqueue(&mut *transaction, Job::Maintenance).await?;
    transaction.commit().await?;
    Ok(redirect(&format!("{}/installations/new", registered.html_url)))
}
