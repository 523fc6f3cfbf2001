//! The two reference pages: the list of rules, and the help on sending plans.

use actix_web::HttpRequest;
use askama::Template;
use kubeplan_engine::report::Effect;
use kubeplan_engine::rules::{self, Rule};

use super::context::PageContext;
use super::view::wording;
use super::{Page, page};
use crate::history::policies::{self, OwnPolicies};
use crate::http::access;

const EFFECTS: [(Effect, &str); 8] = [
    (Effect::Fails, "The apply fails for this object, whatever Terraform plans."),
    (Effect::Delete, "The object is deleted."),
    (Effect::Replace, "The object is deleted and created again."),
    (Effect::Unknown, "The plan does not show what will happen to the object."),
    (Effect::Rollout, "The object is changed in place, and its pods are replaced."),
    (Effect::Update, "The object is changed in place, and no pod is replaced."),
    (Effect::Create, "The object is created."),
    (Effect::None, "The cluster ends up as it was."),
];

#[derive(Template)]
#[template(path = "rules.html")]
struct RulesPage {
    context: PageContext,
    rules: Vec<&'static Rule>,
    /// The repositories that have policies of their own.
    own: Vec<OwnPolicies>,
}

pub async fn rules(request: HttpRequest) -> Page {
    let mut rules = rules::all().to_vec();
    rules.sort_by_key(|rule| (rule.checklist, std::cmp::Reverse(rule.severity), rule.id));
    let context = PageContext::of(&request).await?;
    let mut repositories = access::repositories(&request).await?;
    repositories.retain(|it| context.params.get("repo").is_none_or(|name| name == it.full_name()));
    let own = policies::of_repositories(&access::state(&request).db, repositories).await?;
    page(&RulesPage { context, rules, own })
}

#[derive(Template)]
#[template(path = "help.html")]
struct StartPage {
    context: PageContext,
}

pub async fn start(request: HttpRequest) -> Page {
    page(&StartPage { context: PageContext::of(&request).await? })
}
