//! What a review says before its diffs: each cause with its remedy, and the images, permissions and restarts.

use std::cmp::Reverse;
use std::collections::HashMap;

use askama::Template;
use kubeplan_engine::render::by_cause;
use kubeplan_engine::report::{Finding, Overview};

const MOST_HEADLINES: usize = 12;
const MOST_OF_A_RULE: usize = 2;
const MOST_NAMED_OTHERS: usize = 5;

/// A finding about an object.
pub struct Raised<'a, Place> {
    pub finding: &'a Finding,
    pub kind: Option<&'a str>,
    pub is_acknowledged: bool,
    /// Whatever the page needs to make the finding's [`Target`].
    pub place: Place,
}

/// Where a headline leads.
pub struct Target {
    pub url: String,
    pub object: String,
    /// Absent if the page has only one stack.
    pub stack: Option<String>,
    /// The finding's line in the repository.
    pub source_url: Option<String>,
    /// The page with every finding of the rule.
    pub rule_url: Option<String>,
}

struct Headline {
    finding: Finding,
    target: Target,
    is_acknowledged: bool,
    /// The first of the other findings that have the same cause, and how many more there are.
    others: Vec<Target>,
    unnamed_others: usize,
}

#[derive(Default, Template)]
#[template(path = "parts/headlines.html")]
pub struct Headlines {
    headlines: Vec<Headline>,
    pub is_cut: bool,
}

impl Headlines {
    pub fn new<Place>(mut all: Vec<Raised<'_, Place>>, target: impl Fn(&Raised<'_, Place>) -> Target) -> Self {
        all.sort_by_key(|raised| raised.finding.urgency());
        let (acknowledged, open): (Vec<_>, Vec<_>) = all.into_iter().partition(|raised| raised.is_acknowledged);
        let mut groups: Vec<_> =
            [open, acknowledged].into_iter().flat_map(|it| by_cause(it, |it| (it.finding, it.kind))).collect();
        // Where some must be left out, one rule does not take the room of all others.
        if groups.len() > MOST_HEADLINES {
            let mut counts: HashMap<String, usize> = HashMap::new();
            groups.sort_by_cached_key(|group| {
                let count = counts.entry(group[0].finding.rule.clone()).and_modify(|count| *count += 1).or_insert(1);
                (group[0].is_acknowledged, Reverse(group[0].finding.severity), *count > MOST_OF_A_RULE)
            });
        }
        let headline = |group: &Vec<Raised<'_, Place>>| Headline {
            finding: group[0].finding.clone(),
            target: target(&group[0]),
            is_acknowledged: group[0].is_acknowledged,
            others: group[1..].iter().take(MOST_NAMED_OTHERS).map(&target).collect(),
            unnamed_others: group.len().saturating_sub(1 + MOST_NAMED_OTHERS),
        };
        Headlines {
            headlines: groups.iter().take(MOST_HEADLINES).map(headline).collect(),
            is_cut: groups.len() > MOST_HEADLINES,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.headlines.is_empty()
    }
}

#[derive(Template)]
#[template(path = "parts/overview.html")]
pub struct OverviewView {
    pub overview: Overview,
    /// Absent if the page has only one stack.
    pub stacks: Vec<String>,
}
