//! What every page needs to know: who is signed in, the query string, and the preferred layout of diffs.

use actix_web::HttpRequest;
use actix_web::cookie::time::Duration;
use actix_web::cookie::{Cookie, CookieBuilder, SameSite};
use kubeplan_pages::diff::Layout;

use super::view::params::Params;
use crate::auth::caller::{Caller, Role};
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::http::access;
use crate::state::State;

const LAYOUT_COOKIE: &str = "kubeplan_view";

pub struct PageContext {
    pub caller: Caller,
    pub params: Params,
    pub public_url: String,
    pub has_app: bool,
    pub is_demo: bool,
    pub path: String,
    pub layout: Layout,
    pub github_url: String,
}

impl PageContext {
    pub async fn of(request: &HttpRequest) -> Result<Self> {
        let state = access::state(request);
        let params = Params::parse(request.query_string());
        let remembered = request.cookie(LAYOUT_COOKIE);
        let view = params.get("view").or(remembered.as_ref().map(Cookie::value));
        Ok(PageContext {
            caller: access::reader(request).await?,
            public_url: state.public_url.clone(),
            has_app: state.app().await?.is_some(),
            is_demo: state.settings.demo,
            path: request.path().to_owned(),
            layout: if view == Some("split") { Layout::Split } else { Layout::Unified },
            github_url: state.settings.hosts.web.clone(),
            params,
        })
    }

    pub fn is_admin(&self) -> bool {
        matches!(self.caller, Caller::Admin)
    }

    pub fn administers(&self, repository: &Repository) -> bool {
        self.caller.person(repository, Role::Admin).is_ok()
    }

    /// Its address on GitHub, if GitHub has told of it.
    pub fn on_github(&self, repository: &Repository) -> Option<String> {
        repository.github_id.map(|_| format!("{}/{}", self.github_url, repository.full_name()))
    }
}

pub fn repository_path(repository: &Repository) -> String {
    format!("/repos/{}", repository.full_name())
}

pub fn pull_path(repository: &Repository, pull: &Pull) -> String {
    format!("{}/pulls/{}", repository_path(repository), pull.number)
}

/// Out of reach of scripts and of other sites' requests.
pub fn cookie(state: &State, name: &'static str, value: String, lifetime: std::time::Duration) -> Cookie<'static> {
    let cookie = CookieBuilder::new(name, value).path("/").http_only(true).same_site(SameSite::Lax);
    let lifetime = Duration::try_from(lifetime).unwrap_or_default();
    cookie.secure(state.public_url.starts_with("https:")).max_age(lifetime).finish()
}
