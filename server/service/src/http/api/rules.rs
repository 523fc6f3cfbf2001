//! The API's operations that describe the rules. They need no token.

use actix_web::HttpRequest;
use actix_web::web::{Json, Query};
use kubeplan_engine::report::Severity;
use kubeplan_engine::rules;
use serde::Serialize;
use utoipa::ToSchema;

use super::paging::{Page, Paging};
use super::report;
use crate::error::{Error, Result};

#[derive(Serialize, ToSchema)]
pub struct Rule {
    id: &'static str,
    /// The highest severity that the rule raises, unless the configuration changes it.
    #[schema(value_type = report::Severity)]
    severity: Severity,
    /// True if the rule gives advice on the Terraform code, which never affects the verdict.
    checklist: bool,
    /// What the rule detects.
    summary: &'static str,
    /// Why a finding of this rule matters.
    why: &'static str,
    /// What to do about a finding.
    remedy: &'static str,
    /// When it is fine to go ahead.
    acceptable: &'static str,
}

impl From<&rules::Rule> for Rule {
    fn from(&rules::Rule { id, severity, checklist, summary, why, remedy, acceptable, .. }: &rules::Rule) -> Self {
        Rule { id, severity, checklist, summary, why, remedy, acceptable }
    }
}

/// List the rules
#[utoipa::path(get, path = "/rules", tag = "Reference", security(()), params(Paging),
    responses((status = 200, description = "The rules, in the order in which they run.", body = [Rule])))]
pub async fn list_rules(paging: Query<Paging>) -> Result<Json<Page<Rule>>> {
    Ok(Json(paging.cut(rules::all().iter().copied())?.map(Rule::from)))
}

/// Get a rule
#[utoipa::path(get, path = "/rules/{rule}", tag = "Reference", security(()),
    responses((status = 200, description = "The rule.", body = Rule)))]
pub async fn get_rule(request: HttpRequest) -> Result<Json<Rule>> {
    rules::find(request.match_info().query("rule")).map(|rule| Json(rule.into())).ok_or_else(|| Error::no_such("rule"))
}
