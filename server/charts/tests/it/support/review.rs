//! Assertions on a review. Each prints the whole review when it fails.

use std::fmt;

use kubeplan_engine::report::{Change, Finding, Route, Severity, Shown};
use kubeplan_engine::{Report, render};

/// The rules that say that something went wrong in rendering.
const RENDERING_RULES: [&str; 4] = ["evidence-missing", "render-failure", "unused-value", "change-ignored"];

pub struct Review {
    pub report: Report,
}

impl fmt::Display for Review {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&render::text(&self.report, false))
    }
}

impl Review {
    fn objects(&self) -> impl Iterator<Item = &Change> {
        self.report.changes.iter().filter(|change| change.route == Route::Helm)
    }

    fn findings(&self, rule: &str) -> Vec<&Finding> {
        self.report.findings.iter().filter(|finding| finding.rule == rule).collect()
    }

    /// The release's objects change in just these fields, each written as `settings data.size: 1 -> 2`.
    #[track_caller]
    pub fn changes(&self, expected: &[&str]) -> &Self {
        let side = |value: &Option<Shown>| value.as_ref().map_or("nothing".into(), text);
        let mut fields = Vec::new();
        for change in self.objects() {
            fields.extend(change.whole.map(|_| format!("{} {}", change.effect.as_str(), name(change))));
            let lines = change.fields.iter();
            fields.extend(
                lines.map(|it| format!("{} {}: {} -> {}", name(change), it.path, side(&it.before), side(&it.after))),
            );
        }
        assert_eq!(sorted(fields), sorted(expected), "\n{self}");
        self.lacks("evidence-missing").lacks("render-failure")
    }

    /// The release's objects have just these effects, each written as `delete data`.
    #[track_caller]
    pub fn has_effects(&self, expected: &[&str]) -> &Self {
        let effects = self.objects().map(|change| format!("{} {}", change.effect.as_str(), name(change)));
        assert_eq!(sorted(effects), sorted(expected), "\n{self}");
        self
    }

    /// The ConfigMap `settings` ends up with just this data, each entry written as `size: 2`.
    #[track_caller]
    pub fn has_settings(&self, expected: &[&str]) -> &Self {
        let settings = self.objects().find(|change| name(change) == "settings");
        let Some(Shown::Map(data)) = settings.and_then(|it| it.object.as_ref()?.get("data")) else { panic!("{self}") };
        let entries = data.iter().map(|(key, value)| format!("{key}: {}", text(value)));
        assert_eq!(sorted(entries), sorted(expected), "\n{self}");
        self
    }

    /// One finding of the rule has this severity, and has the words in its message or its remedy.
    #[track_caller]
    pub fn finds(&self, rule: &str, severity: Severity, words: &str) -> &Self {
        let matches =
            |it: &&Finding| it.severity == severity && format!("{} {}", it.message, it.remedy).contains(words);
        assert!(self.findings(rule).iter().any(matches), "no {rule} with {words:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn could_not_look(&self, words: &str) -> &Self {
        self.finds("evidence-missing", Severity::Danger, words).lacks("render-failure").has_effects(&[])
    }

    #[track_caller]
    pub fn lacks(&self, rule: &str) -> &Self {
        assert!(self.findings(rule).is_empty(), "{rule} in\n{self}");
        self
    }

    #[track_caller]
    pub fn is_quiet(&self) -> &Self {
        RENDERING_RULES.iter().fold(self, |review, rule| review.lacks(rule))
    }

    /// The notes of the release or the object with this name.
    pub fn notes(&self, of: &str) -> String {
        let changes = self.report.changes.iter().filter(|change| name(change) == of);
        changes.flat_map(|change| change.notes.clone()).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub fn notes_on(&self, of: &str, words: &str) -> &Self {
        assert!(self.notes(of).contains(words), "no note on {of} with {words:?} in\n{self}");
        self
    }

    /// None of the texts is in the JSON, the text or the Markdown, in either case.
    #[track_caller]
    pub fn never_shows(&self, texts: &[&str]) -> &Self {
        let json = serde_json::to_string(&self.report).unwrap();
        for output in [self.to_string(), render::markdown(&self.report), json] {
            let shown = texts.iter().find(|text| output.to_lowercase().contains(&text.to_lowercase()));
            assert_eq!(shown, None, "\n{output}");
        }
        self
    }
}

fn name(change: &Change) -> &str {
    change.name.name.as_deref().unwrap_or("?")
}

/// `?` stands for an unknown value, and `*` for a hidden one.
fn text(value: &Shown) -> String {
    match value {
        Shown::Unknown => "?".into(),
        Shown::Hidden => "*".into(),
        Shown::String(text) => text.replace(kubeplan_engine::report::HIDDEN_PART, "*"),
        other => other.to_string(),
    }
}

fn sorted(lines: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let mut lines: Vec<String> = lines.into_iter().map(|line| line.to_string()).collect();
    lines.sort();
    lines
}
