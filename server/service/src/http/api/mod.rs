//! The REST API, under /api/v1.

mod plans;
mod stacks;

use actix_web::web::{self, ServiceConfig};

use crate::admission::Target;
use crate::error::{Error, Result};
use crate::names;

pub fn routes(config: &mut ServiceConfig) {
    config
        .route("/repos/{owner}/{repo}/plans", web::post().to(plans::upload))
        .route("/repos/{owner}/{repo}/commits/{sha}/stacks", web::put().to(stacks::announce))
        .route("/plans/{id}", web::get().to(plans::show))
        .route("/plans/{id}/markdown", web::get().to(plans::markdown));
}

/// From `pull=` or `branch=`. CI fills these from variables, of which one is often empty.
fn target(pull: Option<&str>, branch: Option<&str>) -> Result<Option<Target>> {
    match (pull.filter(|text| !text.is_empty()), branch.filter(|text| !text.is_empty())) {
        (Some(_), Some(_)) => Err(Error::Malformed("give `pull` or `branch`, not both".into())),
        (Some(number), None) => Ok(Some(Target::Pull(names::pull_number(number)?))),
        (None, Some(branch)) => Ok(Some(Target::Branch(names::branch(branch)?))),
        (None, None) => Ok(None),
    }
}
