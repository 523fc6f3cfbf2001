//! A repository's settings page, on which its admins create and revoke API tokens.

use std::collections::HashMap;

use actix_web::HttpRequest;
use actix_web::http::StatusCode;
use actix_web::web::{Data, Form};
use askama::Template;
use chrono::{TimeDelta, Utc};
use serde::Deserialize;
use uuid::Uuid;

use super::context::{PageContext, repository_path};
use super::view::{snippets, wording};
use super::{Page, html, redirect};
use crate::auth::caller::Role;
use crate::auth::tokens;
use crate::db;
use crate::db::acknowledgements::Person;
use crate::db::repositories::Repository;
use crate::db::tokens::{NewToken, Scope, Token};
use crate::error::{Error, Result};
use crate::http::access;
use crate::state::State;

/// In days; 0 is never.
const LIFETIMES: [(u16, &str); 4] = [(30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), (0, "Never")];

#[derive(Template)]
#[template(path = "settings.html")]
struct SettingsPage {
    context: PageContext,
    repository: Repository,
    tokens: Vec<Token>,
    shared: HashMap<Uuid, Sharing>,
    form: TokenForm,
    /// The token just made with its secret, or why none was.
    outcome: Option<Result<(Token, String), String>>,
}

/// Which other repositories a token has.
#[derive(Clone, Copy)]
struct Sharing {
    others: usize,
    /// The reader is an admin of all of them. Any other admin can only take their own repository from the token.
    is_revocable: bool,
}

#[derive(Deserialize)]
pub struct TokenForm {
    name: String,
    #[serde(default)]
    upload: bool,
    #[serde(default)]
    read: bool,
    days: u16,
    /// New each time that the form is drawn, so that sending one form twice can be told from sending two.
    key: Option<Uuid>,
}

impl Default for TokenForm {
    fn default() -> Self {
        TokenForm { name: String::new(), upload: true, read: false, days: 365, key: None }
    }
}

async fn administered(request: &HttpRequest) -> Result<(Repository, Person)> {
    let repository = access::repository(request).await?;
    let admin = access::person(request, &repository, Role::Admin).await?;
    Ok((repository, admin))
}

/// Of the repository's tokens that have others too.
async fn shared_tokens(request: &HttpRequest, repository: &Repository) -> Result<HashMap<Uuid, Sharing>> {
    let (caller, db) = (access::reader(request).await?, &access::state(request).db);
    let mut shared = HashMap::new();
    for (token, others) in db::tokens::other_repositories(db, repository.id).await? {
        let mut is_revocable = true;
        for id in &others {
            is_revocable &= caller.person(&db::repositories::get(db, *id).await?, Role::Admin).is_ok();
        }
        shared.insert(token, Sharing { others: others.len(), is_revocable });
    }
    Ok(shared)
}

impl SettingsPage {
    fn sharing_of(&self, token: &Token) -> Sharing {
        self.shared.get(&token.id).copied().unwrap_or(Sharing { others: 0, is_revocable: true })
    }

    async fn new(request: &HttpRequest, repository: Repository) -> Result<Self> {
        let tokens = db::tokens::of_repository(&access::state(request).db, repository.id).await?;
        Ok(SettingsPage {
            context: PageContext::of(request).await?,
            shared: shared_tokens(request, &repository).await?,
            repository,
            tokens,
            form: TokenForm::default(),
            outcome: None,
        })
    }
}

pub async fn show(request: HttpRequest) -> Page {
    let (repository, _) = administered(&request).await?;
    Ok(html(StatusCode::OK, &SettingsPage::new(&request, repository).await?))
}

/// Answers with the page itself: a redirect would have to carry the secret.
pub async fn create_token(state: Data<State>, request: HttpRequest, Form(form): Form<TokenForm>) -> Page {
    let (repository, admin) = administered(&request).await?;
    let chosen = [(Scope::Upload, form.upload), (Scope::Read, form.read)];
    let new = NewToken {
        name: form.name.clone(),
        scopes: chosen.into_iter().filter_map(|(scope, is_chosen)| is_chosen.then_some(scope)).collect(),
        repository_ids: vec![repository.id],
        expires_at: (form.days > 0).then(|| Utc::now() + TimeDelta::days(form.days.into())),
        created_by: admin.login,
    };
    let (status, form, outcome) = match tokens::create_once(&state, new, form.key).await {
        Ok(made) => (StatusCode::CREATED, TokenForm::default(), Ok(made)),
        Err(Error::Invalid(why)) => (StatusCode::UNPROCESSABLE_ENTITY, form, Err(why)),
        Err(Error::Conflict(why)) => (StatusCode::CONFLICT, form, Err(why)),
        Err(other) => return Err(other.into()),
    };
    Ok(html(status, &SettingsPage { form, outcome: Some(outcome), ..SettingsPage::new(&request, repository).await? }))
}

pub async fn revoke_token(state: Data<State>, request: HttpRequest) -> Page {
    let (repository, _) = administered(&request).await?;
    let id = access::segment(&request, "token").parse().map_err(|_| Error::no_such("token"))?;
    match shared_tokens(&request, &repository).await?.get(&id) {
        Some(Sharing { is_revocable: true, .. }) => tokens::revoke(&state, id).await?,
        _ => tokens::revoke_for(&state, repository.id, id).await?,
    }
    Ok(redirect(&format!("{}/settings", repository_path(&repository))))
}

fn has_expired(token: &Token) -> bool {
    token.expires_at.is_some_and(|time| time <= Utc::now())
}
