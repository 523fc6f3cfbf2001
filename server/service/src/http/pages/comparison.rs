//! The page that compares two pushes of a pull request.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use kubeplan_engine::render::{self, Mark};
use kubeplan_engine::report::{Change, Finding};
use kubeplan_pages::card::{Card, CardExtras, anchor};
use kubeplan_pages::diff::DiffBudget;

use super::context::{PageContext, pull_path};
use super::view::params::Pager;
use super::view::selection::CARDS_PER_PAGE;
use super::view::wording;
use super::{Page, page};
use crate::base::names::short_commit;
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::db::timeline::{self, Push};
use crate::db::{change_summaries, visits};
use crate::error::Result;
use crate::history::comparison::{self, Comparison, StackComparison};
use crate::history::timeline::find;
use crate::http::access;
use crate::review::differences::{Difference, Status};
use crate::state::State;

const MOST_FINDINGS: usize = 20;

#[derive(Template)]
#[template(path = "comparison.html")]
struct ComparisonPage {
    context: PageContext,
    repository: Repository,
    pull: Pull,
    pushes: Vec<Push>,
    /// Absent where there is no earlier push.
    comparison: Option<Comparison>,
    last_visit: Option<String>,
    cards: Vec<Card>,
    pager: Pager,
}

pub async fn show(state: Data<State>, request: HttpRequest) -> Page {
    let (context, (repository, pull)) = (PageContext::of(&request).await?, access::pull(&request).await?);
    let pushes = timeline::pushes(&state.db, pull.id).await?;
    let last_visit = match context.caller.reader_id() {
        Some(reader) => visits::last_visit(&state.db, pull.id, reader, &pull.head_sha).await?,
        None => None,
    };
    let chosen =
        |key| context.params.get(key).map(|commit| find(&pushes, commit).map(|push| &push.commit_sha)).transpose();
    let to = chosen("to")?.unwrap_or(&pull.head_sha);
    let earlier = pushes.iter().skip_while(|push| push.commit_sha != *to).skip(1).find(|push| push.has_plans);
    let from = chosen("from")?.or(last_visit.as_ref().filter(|_| *to == pull.head_sha));
    let comparison = match from.or(earlier.map(|push| &push.commit_sha)) {
        Some(from) => Some(comparison::between(&state.db, &repository, &pull, from, to).await?),
        None => None,
    };
    let pager = Pager::default();
    let mut shown =
        ComparisonPage { context, repository, pull, pushes, comparison, last_visit, cards: Vec::new(), pager };
    (shown.cards, shown.pager) = shown.cards(&state).await?;
    page(&shown)
}

impl ComparisonPage {
    async fn cards(&self, state: &State) -> Result<(Vec<Card>, Pager)> {
        let Some(comparison) = &self.comparison else { return Ok(Default::default()) };
        // Links name both pushes, so that they keep their meaning.
        let params = self.context.params.and("from", &comparison.from).and("to", &comparison.to);
        let number = params.page()?;
        let all = comparison.stacks.iter().flat_map(|stack| stack.differences.iter().map(move |found| (stack, found)));
        let mut rest = all.skip((number - 1) * CARDS_PER_PAGE);
        let on_page: Vec<_> = rest.by_ref().take(CARDS_PER_PAGE).collect();
        let pager = Pager::numbered(&params, number, rest.next().is_some());

        let wanted: Vec<_> = on_page
            .iter()
            .flat_map(|(stack, found)| {
                [stack.from_plan, stack.to_plan].map(|plan| (plan.unwrap_or_default(), &*found.change.id))
            })
            .collect();
        let changes = change_summaries::changes(&state.db, self.repository.id, &wanted).await?;
        let mut budget = DiffBudget::PAGE;
        let card = |((stack, difference), sides): ((&StackComparison, &Difference), &[Option<Change>])| {
            let mut extras = self.extras(comparison, stack, difference);
            extras.whole_url = Some(params.with_all(&[("page", &number.to_string()), ("open", &extras.anchor)]));
            let change = sides[1].as_ref().or(sides[0].as_ref())?;
            let lines = match (difference.status, &sides[0]) {
                (Status::Altered, Some(old)) => altered_lines(old, change, &mut extras),
                _ => render::listing(change),
            };
            let mut unlimited = DiffBudget::UNLIMITED;
            let budget = if params.is("open", &extras.anchor) { &mut unlimited } else { &mut budget };
            Some(Card::with_lines(change, lines, extras, self.context.layout, budget))
        };
        Ok((on_page.into_iter().zip(changes.chunks(2)).filter_map(card).collect(), pager))
    }

    fn extras(&self, comparison: &Comparison, stack: &StackComparison, difference: &Difference) -> CardExtras {
        let (badge, remark) = match difference.status {
            Status::Added => ("Added to the plan", None),
            Status::Altered => ("Altered", None),
            Status::Dropped => {
                ("Dropped from the plan", Some("The earlier push planned this change, and the later push does not."))
            }
            Status::Hidden => {
                ("May differ", Some("The change looks the same in both pushes, but its hidden values may differ."))
            }
        };
        let effect = difference.previous_effect.map(|before| {
            format!(
                "The change's effect was “{}”, and is now “{}”.",
                wording::effect(before),
                wording::effect(difference.change.effect)
            )
        });
        let anchor = anchor(&stack.stack, &difference.change.id);
        let commit = if difference.status == Status::Dropped { &comparison.from } else { &comparison.to };
        CardExtras {
            stack: (comparison.stacks.len() > 1).then(|| stack.stack.clone()),
            badge: Some(badge),
            is_past: difference.status == Status::Dropped,
            remarks: remark.map(String::from).into_iter().chain(effect).collect(),
            permalink: Some(format!(
                "{}?commit={commit}&at={anchor}#{anchor}",
                pull_path(&self.repository, &self.pull)
            )),
            anchor,
            ..CardExtras::default()
        }
    }

    fn describe(&self, push: &Push) -> String {
        let remark = match push {
            Push { has_plans: false, .. } => ", no plan",
            _ if push.commit_sha == self.pull.head_sha => ", latest",
            _ if self.last_visit.as_ref() == Some(&push.commit_sha) => ", your last visit",
            _ => "",
        };
        format!("{} ({}{remark})", short_commit(&push.commit_sha), wording::ago(&push.pushed_at))
    }

    /// In the review of the push that has it.
    fn finding_url(&self, comparison: &Comparison, stack: &str, finding: &Finding, is_new: &bool) -> String {
        let commit = if *is_new { &comparison.to } else { &comparison.from };
        let card = anchor(stack, finding.change.as_deref().unwrap_or_default());
        format!("{}?commit={commit}&at={card}#{}", pull_path(&self.repository, &self.pull), anchor(stack, &finding.id))
    }

    /// The new or the resolved findings with their stacks, worst first.
    fn findings(&self, new: &bool) -> Vec<(&str, &Finding)> {
        let stacks = self.comparison.iter().flat_map(|comparison| &comparison.stacks);
        let mut findings: Vec<_> = stacks
            .flat_map(|stack| {
                let own = if *new { &stack.new_findings } else { &stack.resolved_findings };
                own.iter().map(|finding| (stack.stack.as_str(), finding))
            })
            .collect();
        findings.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
        findings
    }
}

/// The two planned objects against each other, where that shows the difference.
fn altered_lines(old: &Change, new: &Change, extras: &mut CardExtras) -> Vec<render::Line> {
    let lines = render::between(old, new).filter(|lines| lines.iter().any(|line| line.mark != Mark::Context));
    extras.remarks.push(match lines {
        Some(_) => "The diff goes from what the earlier push planned to what the later one plans.".into(),
        None => "The diff goes from the object in the cluster to what the later push plans.".into(),
    });
    lines.unwrap_or_else(|| render::listing(new))
}
