//! The page at `/setup`, which registers the GitHub App through GitHub's manifest flow.

use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::web::{Data, Query};
use askama::Template;
use serde::Deserialize;

use super::{Page, page, redirect};
use crate::base::names::{self, RepositoryName};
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
struct SetupPage<'a> {
    step: Step,
    public_url: &'a str,
}

enum Step {
    /// Why it cannot be done yet.
    Blocked(&'static str),
    ChooseOwner,
    Register {
        action: String,
        manifest: String,
    },
    Registered(Result<AppProfile, github::Error>),
}

#[derive(Deserialize)]
pub struct OwnerQuery {
    /// Empty for the admin's own account.
    organization: Option<String>,
    /// Whether people outside the organization are to sign in.
    #[serde(default)]
    outsiders: bool,
}

pub async fn show(state: Data<State>, request: HttpRequest, query: Query<OwnerQuery>) -> Page {
    access::admin(&request).await?;
    let step = match (state.app().await?, &query.organization) {
        (Some(app), _) => Step::Registered(state.with_breaker(app.profile()).await.cloned()),
        _ if state.settings.demo => Step::Blocked(
            "The demo cannot register a GitHub App, because its database is temporary. Run kubeplan serve without \
             --demo.",
        ),
        _ if state.cipher.is_none() => Step::Blocked(
            "kubeplan needs a key to encrypt the App's credentials. Set KUBEPLAN_SECRET_KEY to the same value on \
             every replica, and restart kubeplan. Generate the key with: openssl rand -hex 32",
        ),
        (None, None) => Step::ChooseOwner,
        (None, Some(organization)) => registration(&state, organization.trim(), query.outsiders).await?,
    };
    page(&SetupPage { step, public_url: &state.public_url })
}

async fn registration(state: &State, organization: &str, outsiders: bool) -> Result<Step> {
    let (settings, name) = match organization {
        "" => ("settings".to_owned(), "kubeplan".to_owned()),
        _ if RepositoryName::new(organization, "any").is_err() => {
            return Err(Error::Malformed(
                "enter the organization's name as it appears in its GitHub URL, such as `acme`".into(),
            ));
        }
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

impl SetupPage<'_> {
    fn is_unreachable(&self) -> bool {
        names::is_local(self.public_url)
    }
}

#[derive(Deserialize)]
pub struct CallbackQuery {
    code: String,
    state: String,
}

pub async fn callback(state: Data<State>, request: HttpRequest, query: Query<CallbackQuery>) -> Page {
    access::admin(&request).await?;
    let (None, Some(cipher)) = (state.app().await?, &state.cipher) else { return Ok(redirect("/setup")) };
    let settings = &state.settings;
    let anonymous =
        github::Client::anonymous(&settings.hosts.api, settings.timing.call_timeout).map_err(Error::from)?;

    // The state is spent only with the commit, so that reloading the page retries after a failure of GitHub's.
    let mut transaction = state.db.begin().await?;
    if !one_time_codes::redeem_code(&mut *transaction, Purpose::RegisterApp, &query.state).await? {
        return Err(Error::Forbidden(
            "this registration was not started on this server, or took over an hour; start again at /setup".into(),
        )
        .into());
    }
    let registered = github::register(&anonymous, &query.code).await.map_err(Error::from)?;
    state.store_app(cipher, &registered.credentials).await?;
    queue::enqueue(&mut *transaction, Job::Maintenance).await?;
    transaction.commit().await?;
    Ok(redirect(&format!("{}/installations/new", registered.html_url)))
}
