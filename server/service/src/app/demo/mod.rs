//! Fills the demo's database. Recorded plans go through the normal upload code, and are then given earlier dates.

mod applies;
mod data;

use anyhow::Context;
use chrono::{DateTime, TimeDelta, Utc};
use kubeplan_engine::check::Announcement;
use kubeplan_engine::evidence::{Manifest, Rendering};
use kubeplan_engine::{Config, Evidence};
use serde_json::{Value, json};

use self::data::{BRANCH_PLANS, OWNER, PULLS, Pull, Push, Recording, TOKENS};
use crate::auth::caller::Caller;
use crate::base::crypto;
use crate::base::names::RepositoryName;
use crate::db::acknowledgements::{self, Person};
use crate::db::pulls::{self, Description, Merge, PullState};
use crate::db::tokens::{self, NewToken, Proof};
use crate::db::{demo, repositories, visits};
use crate::error::Result;
use crate::review::Review;
use crate::state::State;
use crate::upload::authorize::{AuthorizedUpload, Target};
use crate::upload::repository::RepositoryRef;
use crate::upload::store;

const BRANCH: &str = "main";

pub async fn load(state: &State) -> Result<()> {
    let of_pulls =
        PULLS.iter().flat_map(|pull| pull.pushes.iter().map(move |push| (pull.repository, Some(pull), push)));
    let mut pushes: Vec<_> =
        of_pulls.chain(BRANCH_PLANS.iter().map(|(repository, push)| (*repository, None, push))).collect();
    // Without GitHub, pushes are in the order in which they are first heard of.
    pushes.sort_by_key(|(_, _, push)| -push.hours_ago);
    for (repository, pull, push) in pushes {
        let name = RepositoryName::new(OWNER, repository)?;
        let commit = commit(repository, pull, push);
        let target = pull.map_or_else(|| Target::Branch(BRANCH.into()), |pull| Target::Pull(pull.number));
        let reference = RepositoryRef { name: name.clone(), origin: None };
        let mut authorized = AuthorizedUpload::unchecked(reference, None, target, commit.clone(), "the demo".into());
        authorized.description = pull.map(|pull| description(pull, &commit));
        for (stack, recording) in push.plans {
            let labels = store::PlanLabels { stack: Some(stack), run_id: None };
            store::plan(state, &authorized, Config::default(), labels, vary(recording)?, evidence(recording)).await?;
        }
        store::announcement(state, &authorized, None, &Announcement { is_complete: true, ..Announcement::default() })
            .await?;
        if let Some(pull) = pull {
            react(state, &name, pull, push).await?;
        }
        demo::backdate(&state.db, &commit, time(push)).await?;
        if let Some(pull) = pull.filter(|pull| pull.state == PullState::Merged) {
            applies::after_merge(state, &name, pull, push).await?;
        }
    }
    for repository in repositories::all(&state.db).await? {
        for (name, scope) in TOKENS {
            let new = NewToken {
                name: name.into(),
                scopes: vec![scope],
                repository_ids: vec![repository.id],
                expires_at: Some(Utc::now() + TimeDelta::days(90)),
                created_by: "demo-sre".into(),
            };
            let digest = crypto::sha256(crypto::random_token());
            tokens::insert(&mut *state.db.acquire().await?, &new, Proof::Secret { digest: &digest, form_key: None })
                .await?;
        }
    }
    Ok(())
}

fn commit(repository: &str, pull: Option<&Pull>, push: &Push) -> String {
    hex::encode(&crypto::sha256(format!("{repository} {:?} {}", pull.map(|pull| pull.number), push.hours_ago))[..20])
}

fn time(push: &Push) -> DateTime<Utc> {
    Utc::now() - TimeDelta::hours(push.hours_ago)
}

fn description(pull: &Pull, commit: &str) -> Description {
    Description {
        number: pull.number,
        head_sha: commit.into(),
        state: pull.state,
        draft: false,
        title: pull.title.into(),
        author_id: None,
        author_login: Some(pull.author.into()),
        head_branch: Some(pull.branch.into()),
        base_branch: BRANCH.into(),
        created_at: pull.pushes.first().map(time),
        merge: pull.pushes.last().filter(|_| pull.state == PullState::Merged).map(|push| Merge {
            at: time(push) + TimeDelta::hours(1),
            commit: Some(hex::encode(&crypto::sha256(commit)[..20])),
            by: Some(pull.author.into()),
        }),
        asked_at: Utc::now(),
    }
}

fn evidence(recording: &Recording) -> Evidence {
    let rendering = |(address, texts): (&str, [&str; 2])| {
        let [old, new] = texts.map(|text| Some(Manifest { text: text.into(), ..Manifest::default() }));
        (address.to_owned(), Rendering { old, new, ..Rendering::default() })
    };
    Evidence { releases: recording.rendered.into_iter().map(rendering).collect(), ..Evidence::default() }
}

fn vary(recording: &Recording) -> Result<String> {
    let json = recording.replacing.iter().fold(recording.json.to_owned(), |json, (old, new)| json.replace(old, new));
    if recording.without.is_empty() && recording.updating.is_empty() {
        return Ok(json);
    }
    let mut plan: Value = serde_json::from_str(&json).context("a recorded plan is no JSON")?;
    if let Some(changes) = plan["resource_changes"].as_array_mut() {
        changes.retain(|change| recording.without.iter().all(|address| change["address"] != *address));
        for (address, pointer, text) in recording.updating {
            let resource = changes.iter_mut().find(|resource| resource["address"] == *address);
            let change = &mut resource.context("a recorded plan lacks a resource")?["change"];
            change["actions"] = json!(["update"]);
            *change["after"].pointer_mut(pointer).context("a recorded resource lacks a field")? = json!(text);
        }
    }
    Ok(plan.to_string())
}

/// The visitor has seen every push but the last, and a reviewer may have accepted the last one's dangers.
async fn react(state: &State, name: &RepositoryName, told: &Pull, push: &Push) -> Result<()> {
    let repository = repositories::by_name(&state.db, name).await?.context("the demo's repository is gone")?;
    let pull =
        pulls::by_number(&state.db, repository.id, told.number).await?.context("the demo's pull request is gone")?;
    if told.pushes.iter().any(|later| later.hours_ago < push.hours_ago) {
        visits::visit(&state.db, pull.id, Caller::ADMIN_READER, &pull.head_sha).await?;
    } else if let Some((login, reason)) = told.accepted {
        let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;
        let person = Person { id: None, login: login.into() };
        for (stack, reviewed) in review.findings().filter(|(_, reviewed)| reviewed.needs_acknowledgement) {
            acknowledgements::insert(&state.db, &stack.plan, reviewed, &person, reason).await?;
        }
    }
    Ok(())
}
