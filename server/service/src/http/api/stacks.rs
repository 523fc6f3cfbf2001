use actix_web::HttpRequest;
use actix_web::web::{Data, Json, Payload, Query};
use serde::Deserialize;

use crate::admission::{self, Target};
use crate::caller::Caller;
use crate::db::announcements::Announcement;
use crate::error::{Error, Result};
use crate::http::{access, body};
use crate::state::State;
use crate::{ingest, names};

const LARGEST_BODY: usize = 1 << 20;
const SHAPE: &str = r#"the body must be JSON such as {"expected": ["prod", "staging"], "failed": []}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AnnounceQuery {
    pull: Option<String>,
    branch: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stacks {
    expected: Option<Vec<String>>,
    failed: Option<Vec<String>>,
}

pub async fn announce(
    state: Data<State>,
    request: HttpRequest,
    query: Query<AnnounceQuery>,
    payload: Payload,
) -> Result<Json<Announcement>> {
    let caller = access::bearer(&request).await?;
    let name = access::repository_name(&request)?;
    let commit = names::commit(request.match_info().query("sha"))?;
    let repository = admission::repository(&state, &caller, &name).await?;
    // A job speaks for its own pull request or branch; one on the default branch, like the admin, for all.
    let default_branch = repository.as_ref().and_then(|repository| repository.default_branch.as_deref());
    let target = match (super::target(query.pull.as_deref(), query.branch.as_deref())?, &caller) {
        (None, Caller::Actions(claims)) => match (claims.pull(), claims.branch()) {
            (Some(number), _) => Some(Target::Pull(number)),
            (_, Some(branch)) => (Some(branch) != default_branch).then(|| Target::Branch(branch.to_owned())),
            _ => return Err(Error::Forbidden(format!("a token for {} cannot announce stacks", claims.git_ref))),
        },
        (given, _) => given,
    };
    Ok(Json(match target {
        Some(target) => {
            let admission = admission::admit(&state, &caller, name, target, commit).await?;
            ingest::announcement(&state, &admission, &read(payload).await?).await?
        }
        None => ingest::general_announcement(&state, &repository, &name, &commit, &read(payload).await?).await?,
    }))
}

async fn read(payload: Payload) -> Result<Announcement> {
    let body = body::raw(payload, LARGEST_BODY).await?;
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    let stacks: Stacks = serde_json::from_slice(body).map_err(|error| Error::Malformed(format!("{SHAPE}: {error}")))?;
    // Saying that there are none turns the check green, so it has to be said outright.
    if stacks.expected.is_none() && stacks.failed.as_ref().is_none_or(Vec::is_empty) {
        return Err(Error::Malformed(SHAPE.into()));
    }
    let checked =
        |names: Option<Vec<String>>| names.iter().flatten().map(|name| names::stack(name)).collect::<Result<_>>();
    Ok(Announcement { expected: checked(stacks.expected)?, failed: checked(stacks.failed)? })
}
