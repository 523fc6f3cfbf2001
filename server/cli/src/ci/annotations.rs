//! Puts findings on the lines of a pull request's Files tab, through the workflow commands of GitHub Actions.

use std::collections::HashSet;

use kubeplan_engine::report::{Finding, Severity};
use kubeplan_engine::rules;
use kubeplan_environment::variable;

/// GitHub shows this many of each level for a step.
const MOST_OF_A_LEVEL: usize = 10;

/// GitHub counts lines in `commit`, so a line that was read from another version of its file is left out.
pub fn write(mut findings: Vec<Finding>, commit: &str, withholds_values: bool) {
    if variable("GITHUB_ACTIONS").is_none() {
        return;
    }
    findings.sort_by_key(Finding::urgency);
    for (severity, level) in [(Severity::Danger, "error"), (Severity::Warning, "warning")] {
        let command = |finding: &Finding| {
            let is_of_commit = |own: &String| own.starts_with(commit) && !commit.is_empty();
            let location = finding.location.as_ref().filter(|it| it.commit.as_ref().is_some_and(is_of_commit))?;
            let text = match withholds_values {
                true => rules::find(&finding.rule)?.summary.to_owned(),
                false => format!("{}\n\nWhat to do: {}", finding.message, finding.remedy),
            };
            let [file, rule] =
                [&location.file, &finding.rule].map(|it| escaped(it).replace(':', "%3A").replace(',', "%2C"));
            Some(format!("::{level} file={file},line={},title=kubeplan {rule}::{}", location.line, escaped(&text)))
        };
        // Stacks that share a module can have the same finding.
        let mut seen = HashSet::new();
        let commands = findings.iter().filter(|finding| finding.severity == severity).filter_map(command);
        // The runner reads commands from both streams, and a program may be reading standard output.
        commands.filter(|it| seen.insert(it.clone())).take(MOST_OF_A_LEVEL).for_each(|command| eprintln!("{command}"));
    }
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
