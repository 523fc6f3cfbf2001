//! The query parameters in which CI describes its job, for an upload and for an announcement alike.

use actix_web::HttpRequest;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::auth::caller::Caller;
use crate::base::names;
use crate::error::Result;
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
}

pub struct Sender {
    pub reference: RepositoryRef,
    pub base: Option<String>,
    pub run_id: Option<i64>,
}

impl SenderQuery {
    pub fn checked(&self, request: &HttpRequest, caller: &Caller) -> Result<Sender> {
        let origin = optional(&self.origin, names::origin)?;
        let run = if let Caller::Actions(claims) = caller { &claims.run_id } else { &self.run };
        Ok(Sender {
            reference: RepositoryRef { name: access::repository_name(request)?, origin },
            base: optional(&self.base, names::base_branch)?,
            run_id: optional(run, names::run_id)?,
        })
    }
}

/// A parameter that CI may have left empty.
fn optional<T>(given: &Option<String>, check: fn(&str) -> names::Result<T>) -> Result<Option<T>> {
    Ok(given.as_deref().filter(|text| !text.is_empty()).map(check).transpose()?)
}
