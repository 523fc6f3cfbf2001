//! The API's operations that list, create and revoke API tokens.

use std::collections::BTreeMap;

use actix_web::web::{Data, Json, Payload, Query};
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::paging::{Page, Paging};
use crate::auth::caller::{Caller, Role};
use crate::auth::tokens;
use crate::base::names::RepositoryName;
use crate::db;
use crate::db::tokens::Scope;
use crate::error::{Error, Result};
use crate::http::{access, body};
use crate::state::State;
use crate::upload::repository;

const MOST_DAYS: f64 = 3650.0;
const MOST_REPOSITORIES: usize = 100;

#[derive(Serialize, ToSchema)]
pub struct Token {
    id: Uuid,
    name: String,
    scopes: Vec<Scope>,
    /// The repositories that the token is valid for, each as `owner/name`.
    repositories: Vec<String>,
    /// Set if the token has no secret. The server then accepts this issuer's OIDC tokens that have the claims in
    /// `claims`.
    #[schema(required)]
    issuer: Option<String>,
    #[schema(required)]
    claims: Option<BTreeMap<String, String>>,
    created_by: String,
    created_at: DateTime<Utc>,
    #[schema(required)]
    expires_at: Option<DateTime<Utc>>,
    /// When the token was last used, accurate to a minute.
    #[schema(required)]
    last_used_at: Option<DateTime<Utc>>,
    /// The token's secret. Only the response that creates the token includes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    secret: Option<String>,
}

impl From<db::tokens::Token> for Token {
    fn from(token: db::tokens::Token) -> Self {
        let db::tokens::Token { id, name, scopes, repositories, issuer, claims, created_by, created_at, .. } = token;
        let (expires_at, last_used_at) = (token.expires_at, token.last_used_at);
        Token {
            id,
            name,
            scopes,
            repositories,
            issuer,
            claims,
            created_by,
            created_at,
            expires_at,
            last_used_at,
            secret: None,
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRepositoryToken {
    /// A name that says what uses the token.
    #[schema(min_length = 1, max_length = 100, pattern = r"^[^\x00-\x1f\x7f-\x9f]*$")]
    name: String,
    #[schema(min_items = 1)]
    scopes: Vec<Scope>,
    /// The number of days until the token expires. By default the token never expires.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 3650)]
    expires_in_days: Option<f64>,
}

impl NewRepositoryToken {
    fn by(self, created_by: String) -> Result<db::tokens::NewToken> {
        // To JSON Schema, 30.0 is an integer.
        if self.expires_in_days.is_some_and(|days| days.fract() != 0.0 || !(1.0..=MOST_DAYS).contains(&days)) {
            return Err(Error::Invalid(format!(
                "a token's lifetime must be 1 to {MOST_DAYS} whole days; leave it out for a token that never expires"
            )));
        }
        let expires_at = self.expires_in_days.map(|days| Utc::now() + TimeDelta::days(days as i64));
        Ok(db::tokens::NewToken {
            name: self.name,
            scopes: self.scopes,
            repository_ids: Vec::new(),
            expires_at,
            created_by,
        })
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    /// A name that says what uses the token.
    #[schema(min_length = 1, max_length = 100, pattern = r"^[^\x00-\x1f\x7f-\x9f]*$")]
    name: String,
    /// The repositories that the token is valid for, each as `owner/name`. A repository need not have a plan yet.
    #[schema(min_items = 1, max_items = 100, pattern = "^[A-Za-z0-9._-]{1,100}/[A-Za-z0-9._-]{1,100}$")]
    repositories: Vec<String>,
    #[schema(min_items = 1)]
    scopes: Vec<Scope>,
    /// The number of days until the token expires. By default the token never expires.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 3650)]
    expires_in_days: Option<f64>,
    oidc: Option<Trust>,
}

/// Creates a token without a secret. The server instead accepts OIDC tokens that this issuer has signed for this server
/// and that have all of these claims.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Trust {
    /// The issuer's URL, such as `https://gitlab.com`.
    #[schema(pattern = "^https?://", max_length = 500)]
    issuer: String,
    /// The claims that an OIDC token must have, such as `project_id`, with their values.
    claims: BTreeMap<String, String>,
}

fn created(token: db::tokens::Token, secret: Option<String>) -> HttpResponse {
    HttpResponse::Created().json(Token { secret, ..token.into() })
}

fn token_id(request: &HttpRequest) -> Result<Uuid> {
    request.match_info().query("token_id").parse().map_err(|_| Error::no_such("token"))
}

/// List all tokens
///
/// Requires the admin token.
#[utoipa::path(get, path = "/tokens", tag = "Tokens", params(Paging),
    responses((status = 200, description = "The tokens, newest first.", body = [Token])))]
pub async fn list_tokens(state: Data<State>, request: HttpRequest, paging: Query<Paging>) -> Result<Json<Page<Token>>> {
    access::admin(&request).await?;
    let found = db::tokens::page(&state.db, paging.after()?, paging.to_fetch()? as i64).await?;
    Ok(Json(paging.keyed(found, |token| token.id)?.map(Token::from)))
}

/// Create a token
///
/// Requires the admin token.
#[utoipa::path(post, path = "/tokens", tag = "Tokens", request_body = NewToken,
    responses((status = 201, description = "The new token. Its `secret` is returned only this once.", body = Token)))]
pub async fn create_token(state: Data<State>, request: HttpRequest, payload: Payload) -> Result<HttpResponse> {
    access::admin(&request).await?;
    let example = r#"{"name": "jenkins", "repositories": ["acme/infra"], "scopes": ["upload"]}"#;
    let NewToken { name, repositories, scopes, expires_in_days, oidc } = body::json(&request, payload, example).await?;
    if repositories.len() > MOST_REPOSITORIES {
        return Err(Error::Invalid(format!("a token can be valid for {MOST_REPOSITORIES} repositories at most")));
    }
    let mut new = NewRepositoryToken { name, scopes, expires_in_days }.by(Caller::Admin.describe())?;
    // A refusal must not leave new repositories behind.
    tokens::check(&new)?;
    oidc.iter().try_for_each(|trust| tokens::check_trust(&state, &trust.issuer, &trust.claims))?;
    for name in repositories.iter().map(|name| RepositoryName::parse(name)).collect::<Result<Vec<_>, _>>()? {
        new.repository_ids.push(match repository::by_name(&state, &Caller::Admin, &name).await? {
            Some(known) => known.id,
            None => db::repositories::ensure(&mut *state.db.acquire().await?, &name).await?.id,
        });
    }
    match oidc {
        Some(Trust { issuer, claims }) => Ok(created(tokens::trust(&state, new, &issuer, &claims).await?, None)),
        None => tokens::create(&state, new).await.map(|(token, secret)| created(token, Some(secret))),
    }
}

/// Revoke a token
///
/// Requires the admin token.
#[utoipa::path(delete, path = "/tokens/{token_id}", tag = "Tokens",
    responses((status = 204, description = "Every replica refuses the token from now on.")))]
pub async fn revoke_token(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    access::admin(&request).await?;
    tokens::revoke(&state, token_id(&request)?).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// List a repository's tokens
///
/// Requires the admin token, or a signed-in admin of the repository.
#[utoipa::path(get, path = "/repos/{owner}/{repo}/tokens", tag = "Tokens", params(Paging),
    responses((status = 200, description = "The tokens, newest first. Each lists only this repository.",
        body = [Token])))]
pub async fn list_repository_tokens(
    state: Data<State>,
    request: HttpRequest,
    paging: Query<Paging>,
) -> Result<Json<Page<Token>>> {
    let repository = access::repository(&request).await?;
    access::person(&request, &repository, Role::Admin).await?;
    let before = paging.after()?.unwrap_or(Uuid::max());
    let found = db::tokens::of_repository(&state.db, repository.id).await?;
    Ok(Json(paging.keyed(found.into_iter().filter(|token| token.id < before), |token| token.id)?.map(Token::from)))
}

/// Create a token for one repository
#[utoipa::path(post, path = "/repos/{owner}/{repo}/tokens", tag = "Tokens", request_body = NewRepositoryToken,
    responses((status = 201, description = "The new token. Its `secret` is returned only this once.", body = Token)))]
pub async fn create_repository_token(
    state: Data<State>,
    request: HttpRequest,
    payload: Payload,
) -> Result<HttpResponse> {
    let repository = access::repository(&request).await?;
    let person = access::person(&request, &repository, Role::Admin).await?;
    let asked: NewRepositoryToken =
        body::json(&request, payload, r#"{"name": "jenkins", "scopes": ["upload"]}"#).await?;
    let new = db::tokens::NewToken { repository_ids: vec![repository.id], ..asked.by(person.login)? };
    tokens::create(&state, new).await.map(|(token, secret)| created(token, Some(secret)))
}

/// Revoke a token for one repository
#[utoipa::path(delete, path = "/repos/{owner}/{repo}/tokens/{token_id}", tag = "Tokens",
    responses((status = 204, description = "The token is revoked here, and stays valid for its other repositories.")))]
pub async fn revoke_repository_token(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let repository = access::repository(&request).await?;
    access::person(&request, &repository, Role::Admin).await?;
    tokens::revoke_for(&state, repository.id, token_id(&request)?).await?;
    Ok(HttpResponse::NoContent().finish())
}
