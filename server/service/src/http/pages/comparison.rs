//! The page that compares two pushes of a pull request.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use kubeplan_engine::render::{self, Mark};
use kubeplan_engine::report::{Change, Finding};
use kubeplan_pages::card::{Card, CardExtras, anchor};
use kubeplan_pages::diff::{Diff, DiffBudget, Source};

use super::context::{PageContext, pull_path};
use super::view::params::{Pager, Params};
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
use crate::history::timeline::{find, planned_before};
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
    /// The reader chose the later push as `from`. The comparison still goes from the earlier one.
    is_swapped: bool,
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
    let earlier = planned_before(&pushes, to);
    let from = chosen("from")?.or(last_visit.as_ref().filter(|_| *to == pull.head_sha));
    let from = from.or(earlier.map(|push| &push.commit_sha));
    let age = |commit: &String| pushes.iter().position(|push| push.commit_sha == *commit);
    let is_swapped = from.and_then(age).is_some_and(|from| Some(from) < age(to));
    let comparison = match from {
        Some(from) if is_swapped => Some(comparison::between(&state.db, &repository, &pull, to, from).await?),
        Some(from) => Some(comparison::between(&state.db, &repository, &pull, from, to).await?),
        None => None,
    };
    let pager = Pager::default();
    let mut shown = ComparisonPage {
        context,
        repository,
        pull,
        pushes,
        comparison,
        is_swapped,
        last_visit,
        cards: Vec::new(),
        pager,
    };
    (shown.cards, shown.pager) = shown.cards(&state).await?;
    page(&shown)
}

impl ComparisonPage {
    async fn cards(&self, state: &State) -> Result<(Vec<Card>, Pager)> {
        let Some(comparison) = &self.comparison else { return Ok(Default::default()) };
        let params = self.params(comparison);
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
            let (change, lines) = match (difference.status, &sides[0]) {
                (Status::Altered, Some(old)) => altered(old, change, &mut extras),
                _ => (change.clone(), render::listing(change)),
            };
            // An outline compares the object with the cluster, and this page compares two pushes.
            let change = Change { outline: None, ..change };
            let mut unlimited = DiffBudget::UNLIMITED;
            let budget = if params.is("open", &extras.anchor) { &mut unlimited } else { &mut budget };
            Some(Card::with_lines(&change, lines, extras, self.context.layout, budget))
        };
        Ok((on_page.into_iter().zip(changes.chunks(2)).filter_map(card).collect(), pager))
    }

    /// Links name both pushes, so that they keep their meaning.
    fn params(&self, comparison: &Comparison) -> Params {
        self.context.params.and("from", &comparison.from).and("to", &comparison.to)
    }

    /// The values of the two fields, as the reader chose them.
    fn chosen<'a>(&self, comparison: &'a Comparison) -> [(&'static str, &'static str, &'a str); 2] {
        let (from, to) = (comparison.from.as_str(), comparison.to.as_str());
        let (from, to) = if self.is_swapped { (to, from) } else { (from, to) };
        [("from", "From", from), ("to", "to", to)]
    }

    /// The diff of each stack's outputs, on the first page only.
    fn outputs<'a>(&self, comparison: &'a Comparison) -> Vec<(&'a str, Diff)> {
        let wants_all = self.context.params.get("all").is_some();
        let mut budget = if wants_all { DiffBudget::UNLIMITED } else { DiffBudget::SIDE_DIFFS };
        let diff = |stack: &'a StackComparison| {
            let source = Source {
                anchor: &anchor(&stack.stack, "-outputs"),
                lines: render::fields(&stack.outputs),
                drifted: Vec::new(),
                whole_url: Some(self.params(comparison).with("all", 1)),
            };
            (stack.stack.as_str(), Diff::new(source, Vec::new(), self.context.layout, &mut budget))
        };
        let is_shown = |stack: &&StackComparison| self.pager.previous.is_none() && !stack.outputs.is_empty();
        comparison.stacks.iter().filter(is_shown).map(diff).collect()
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

/// The two planned objects and their settings against each other, where that shows the difference.
fn altered(old: &Change, new: &Change, extras: &mut CardExtras) -> (Change, Vec<render::Line>) {
    let settings = comparison::planned_values(&old.settings, &new.settings);
    let between = render::between(old, new).filter(|lines| lines.iter().any(|line| line.mark != Mark::Context));
    let (remark, lines) = match between {
        Some(lines) => ("The diff goes from what the earlier push planned to what the later one plans.", lines),
        None if old.fields == new.fields && old.whole == new.whole && !settings.is_empty() => (
            "Both pushes plan the same object. The settings go from what the earlier push planned to what the later one \
             plans.",
            Vec::new(),
        ),
        None => {
            extras.remarks.push("The diff goes from the object in the cluster to what the later push plans.".into());
            return (new.clone(), render::listing(new));
        }
    };
    extras.remarks.push(remark.into());
    (Change { settings, ..new.clone() }, lines)
}
