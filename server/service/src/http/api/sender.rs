//! The query parameters in which CI describes its job, for an upload and for an announcement alike.

use actix_web::HttpRequest;
use chrono::{DateTime, Utc};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::auth::caller::Caller;
use crate::base::names;
use crate::error::{Error, Result};
use crate::http::access;
use crate::upload::repository::RepositoryRef;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SenderQuery {
    /// The base branch that CI merged the pull request into. The request counts only while that branch is still the
    /// pull request's base.
    #[param(max_length = 255)]
    base: Option<String>,
    /// The value of `GITHUB_RUN_ID`, so that the check can pass when that workflow run has ended. An OIDC token from
    /// GitHub Actions already includes the run's id.
    #[param(value_type = Option<i64>, minimum = 1)]
    run: Option<String>,
    /// The host and path of a project that is not on GitHub, such as `gitlab.com/acme/infra`. The server uses this
    /// value to tell projects with the same name apart.
    #[param(max_length = 255)]
    origin: Option<String>,
    /// The commit's committer date. Where the GitHub App has not told of the push, this date orders a branch's commits,
    /// so that a late plan of an older commit does not pass for the newest. It is not used for a pull request.
    #[param(value_type = Option<DateTime<Utc>>)]
    committed_at: Option<String>,
}

pub struct Sender {
    pub reference: RepositoryRef,
    pub base: Option<String>,
    pub run_id: Option<i64>,
    pub committed_at: Option<DateTime<Utc>>,
}

impl SenderQuery {
    pub fn checked(&self, request: &HttpRequest, caller: &Caller) -> Result<Sender> {
        let origin = optional(&self.origin, names::origin)?;
        let run = if let Caller::Actions(claims) = caller { &claims.run_id } else { &self.run };
        Ok(Sender {
            reference: RepositoryRef { name: access::repository_name(request)?, origin },
            base: optional(&self.base, names::base_branch)?,
            run_id: optional(run, names::run_id)?,
            committed_at: self.committed_at.as_deref().filter(|text| !text.is_empty()).map(commit_date).transpose()?,
        })
    }
}

fn commit_date(text: &str) -> Result<DateTime<Utc>> {
    // curl leaves the `+` of a time zone as it is, which in a query is a space.
    let date = DateTime::parse_from_rfc3339(&text.replace(' ', "+")).map(|date| date.to_utc());
    date.map_err(|_| Error::Malformed("`committed_at` must be a time such as 2026-03-01T12:00:00Z".into()))
}

/// A parameter that CI may have left empty.
fn optional<T>(given: &Option<String>, check: fn(&str) -> names::Result<T>) -> Result<Option<T>> {
    Ok(given.as_deref().filter(|text| !text.is_empty()).map(check).transpose()?)
}
