//! The REST API, and the one list of its operations. Its response types are a contract, so they are kept apart from
//! database rows and from the pages' types.

mod acknowledgements;
mod applies;
mod approvals;
mod changes;
mod comparisons;
mod deletions;
mod document;
mod objects;
mod paging;
mod plans;
mod pull_state;
mod pulls;
mod report;
mod repositories;
mod routing;
mod rules;
mod sender;
mod stacks;
mod tokens;
mod uploads;

use actix_web::{HttpResponse, Route, web};
use anyhow::Context;
use serde::Serialize;

pub use document::DOCUMENT;
pub use routing::routes;

use crate::base::names;
use crate::error::{Error, Result, blocking};
use crate::upload::authorize::Target;

/// The one list of operations. The document is made from it, and the routes from the document.
macro_rules! operations {
    ($($module:ident::$handler:ident,)*) => {
        #[derive(utoipa::OpenApi)]
        #[openapi(paths($($module::$handler),*))]
        struct Operations;

        fn handler(operation_id: &str) -> Route {
            match operation_id {
                $(stringify!($handler) => web::to($module::$handler),)*
                _ => unreachable!("an operation's id is its handler's name"),
            }
        }
    };
}

operations! {
    uploads::upload_report,
    uploads::get_configuration,
    uploads::upload_plan,
    uploads::review_plan,
    stacks::announce_stacks,
    plans::list_plans,
    plans::get_plan,
    plans::get_plan_markdown,
    changes::list_changes,
    changes::get_change,
    changes::list_findings,
    pulls::list_all_pulls,
    pulls::list_pulls,
    pulls::get_pull,
    pull_state::set_pull_state,
    pulls::get_pull_markdown,
    pulls::list_pull_findings,
    comparisons::list_pushes,
    comparisons::compare_pushes,
    comparisons::list_overlaps,
    acknowledgements::list_acknowledgements,
    acknowledgements::acknowledge,
    acknowledgements::withdraw_acknowledgement,
    approvals::get_approved_plans,
    approvals::get_approval,
    applies::report_verification,
    applies::report_apply,
    applies::get_pull_applies,
    applies::get_accuracy,
    repositories::list_repositories,
    repositories::get_repository,
    repositories::get_activity,
    repositories::list_stacks,
    deletions::delete_plan,
    deletions::delete_pull,
    deletions::delete_repository,
    objects::list_objects,
    objects::list_object_history,
    tokens::list_tokens,
    tokens::create_token,
    tokens::revoke_token,
    tokens::list_repository_tokens,
    tokens::create_repository_token,
    tokens::revoke_repository_token,
    rules::list_rules,
    rules::get_rule,
    document::get_openapi,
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

/// For what may take long enough to encode that other requests would wait.
async fn large_json(content: impl Serialize + Send + 'static) -> Result<HttpResponse> {
    let json = blocking(move || Ok(serde_json::to_vec(&content).context("cannot encode the answer")?)).await?;
    Ok(HttpResponse::Ok().content_type("application/json").body(json))
}

fn markdown(text: String) -> HttpResponse {
    HttpResponse::Ok().content_type("text/markdown; charset=utf-8").body(text)
}
