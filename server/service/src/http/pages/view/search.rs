//! The text filter of a review page, which finds objects by their names and changed lines.

use kubeplan_engine::render::{self, Mark};
use kubeplan_engine::report::Change;

use super::params::Params;

/// The words of a title or a changed line that the renderer adds, and that the stored JSON therefore lacks.
const RENDERED_WORDS: &str = "helm release, name known after apply, in, hidden, only its formatting changes, reordered";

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

    pub fn finds_in(&self, change: &Change) -> bool {
        self.finds(Self::texts(change).iter().map(String::as_str))
    }

    /// Its name and its changed lines. Unchanged lines would make nearly every word find every object.
    fn texts(change: &Change) -> Vec<String> {
        let lines = if change.whole.is_some() { render::listing(change) } else { render::fields(&change.fields) };
        let changed = lines.into_iter().filter(|line| line.mark != Mark::Context).map(|line| line.text);
        changed.chain([change.title()]).collect()
    }

    /// Pieces that read the same in a line of YAML and in the stored JSON, for the database to narrow the search by.
    pub fn fragments(&self) -> Vec<&str> {
        let pieces =
            self.0.iter().flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c)));
        pieces.filter(|piece| !RENDERED_WORDS.contains(piece)).collect()
    }
}

#[cfg(test)]
mod tests {
    use kubeplan_testkit::{scenario, scenario_names};

    use super::Search;

    #[test]
    fn narrowing_by_the_stored_json_loses_no_word_of_a_recorded_plan() {
        let reports =
            scenario_names().into_iter().map(|name| kubeplan_engine::review(scenario(&name), &Default::default()));
        let changes: Vec<_> = reports.flat_map(|report| report.unwrap().changes).collect();
        assert!(changes.len() > 50);
        for change in changes {
            let stored = serde_json::to_string(&change).unwrap().to_lowercase();
            let search = Search(Search::texts(&change).iter().map(|text| text.to_lowercase()).collect());
            let lacking: Vec<_> = search.fragments().into_iter().filter(|piece| !stored.contains(piece)).collect();
            assert!(lacking.is_empty(), "add {lacking:?} of {} to RENDERED_WORDS", change.address);
        }
    }
}
