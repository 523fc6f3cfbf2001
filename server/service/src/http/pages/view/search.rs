//! The text filter of a review page, which finds objects by their names and changed lines.

use kubeplan_engine::render::{self, Mark};
use kubeplan_engine::report::Change;

use super::params::Params;

#[derive(Clone)]
pub struct Search(Vec<String>);

impl Search {
    pub fn of(params: &Params) -> Option<Self> {
        params.get("q").map(|text| Search(text.split_whitespace().map(str::to_lowercase).collect()))
    }

    pub fn finds<'a>(&self, texts: impl Iterator<Item = &'a str>) -> bool {
        let text = texts.collect::<Vec<_>>().join("\n").to_lowercase();
        self.0.iter().all(|word| text.contains(word))
    }

    /// In its name or its changed lines. Unchanged lines would make nearly every word find every object.
    pub fn finds_in(&self, change: &Change) -> bool {
        let lines = if change.whole.is_some() { render::listing(change) } else { render::fields(&change.fields) };
        let title = change.title();
        let changed = lines.iter().filter(|line| line.mark != Mark::Context).map(|line| line.text.as_str());
        self.finds(changed.chain([title.as_str()]))
    }

    /// Pieces that read the same in a line of YAML and in the stored JSON, for the database to narrow the search by.
    pub fn fragments(&self) -> Vec<&str> {
        let pieces =
            self.0.iter().flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c)));
        pieces.filter(|piece| !piece.is_empty()).collect()
    }
}
