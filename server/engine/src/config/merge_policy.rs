//! The configuration's keys for pull requests: which stacks must be planned, what fails the check, what the comment
//! shows, and who may acknowledge a finding.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

use super::Config;
use super::pattern::invalid_glob;
use crate::report::Severity;

/// A stack that CI plans whenever a pull request changes one of its files.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stack {
    name: String,
    /// A stack with no `paths` is planned for every pull request.
    paths: Option<Vec<FilePattern>>,
}

/// A glob over a repository's files, or a folder. A leading `!` excludes the files that match.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct FilePattern {
    globs: GlobSet,
    excludes: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Check {
    fail_on: Option<FailOn>,
    merge_queue: MergeQueue,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum FailOn {
    Warning,
    #[default]
    Danger,
    Never,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum MergeQueue {
    #[default]
    Reuse,
    Replan,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Comment {
    public_values: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Acknowledging {
    require_other_than_author: bool,
}

impl Config {
    /// The stacks that a change to these files affects, or all stacks if the files are not known. Returns `None` if the
    /// configuration does not list its stacks.
    pub fn expected_stacks(&self, files: Option<&[String]>) -> Option<Vec<String>> {
        let is_affected = |stack: &&Stack| files.is_none_or(|files| stack.is_affected_by(files));
        Some(self.stacks.as_ref()?.iter().filter(is_affected).map(|stack| stack.name.clone()).collect())
    }

    /// Whether a finding of this severity fails the check until it is acknowledged.
    pub fn fails_check(&self, severity: Severity) -> bool {
        match self.check.fail_on.unwrap_or_default() {
            FailOn::Warning => severity >= Severity::Warning,
            FailOn::Danger => severity >= Severity::Danger,
            FailOn::Never => false,
        }
    }

    /// Whether the file says what fails the check, rather than leaving that to the default.
    pub fn sets_fail_on(&self) -> bool {
        self.check.fail_on.is_some()
    }

    /// Whether a merge queue's entry waits for plans of its own.
    pub fn replans_merge_queue(&self) -> bool {
        self.check.merge_queue == MergeQueue::Replan
    }

    /// Whether the comment and the check of a public repository may show values from the plan.
    pub fn shows_values_in_public(&self) -> bool {
        self.comment.public_values
    }

    pub fn lets_author_acknowledge(&self) -> bool {
        !self.acknowledging.require_other_than_author
    }
}

impl Stack {
    /// The last pattern that matches a file decides, as in a workflow's `paths`.
    fn is_affected_by(&self, files: &[String]) -> bool {
        let Some(patterns) = &self.paths else { return true };
        let deciding = |file: &String| patterns.iter().rfind(|pattern| pattern.globs.is_match(file));
        files.iter().filter_map(deciding).any(|pattern| !pattern.excludes)
    }
}

impl TryFrom<String> for FilePattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let excluded = written.strip_prefix('!');
        let path = excluded.unwrap_or(&written).trim_start_matches("./").trim_matches('/');
        let path = if ["", "."].contains(&path) { "**".to_owned() } else { path.replace("**.", "**/*.") };
        let invalid = |error| invalid_glob(&written, &error);
        let mut globs = GlobSetBuilder::new();
        for glob in [format!("{path}/**"), path] {
            globs.add(GlobBuilder::new(&glob).literal_separator(true).build().map_err(invalid)?);
        }
        Ok(FilePattern { globs: globs.build().map_err(invalid)?, excludes: excluded.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use crate::Config;

    fn is_affected(paths: &str, file: &str) -> bool {
        let config = Config::parse(&format!("stacks: [{{name: prod, paths: [{paths}]}}]")).unwrap();
        config.expected_stacks(Some(&[file.to_owned()])).unwrap() == ["prod"]
    }

    #[test]
    fn a_folder_may_be_written_in_any_usual_way() {
        for written in
            ["envs/prod", "envs/prod/", "./envs/prod", "/envs/prod", "envs/prod/**", "envs/*", "'**.tf'", "."]
        {
            assert!(is_affected(written, "envs/prod/apps/main.tf"), "{written}");
        }
        for written in ["envs/pro", "'*.tf'", "envs/prod/*.tf", "prod"] {
            assert!(!is_affected(written, "envs/prod/apps/main.tf"), "{written}");
        }
    }

    #[test]
    fn the_last_matching_pattern_decides() {
        assert!(!is_affected("envs, '!**/*.md'", "envs/README.md"));
        assert!(is_affected("envs, '!**/*.md', envs/motd.md", "envs/motd.md"));
    }

    #[test]
    fn a_stack_is_expected_when_in_doubt() {
        let config = Config::parse("stacks: [{name: always}, {name: prod, paths: [prod]}]").unwrap();
        assert_eq!(config.expected_stacks(Some(&[])).unwrap(), ["always"]);
        assert_eq!(config.expected_stacks(None).unwrap(), ["always", "prod"]);
        assert_eq!(Config::default().expected_stacks(None), None);
    }

    #[test]
    fn a_mistake_names_its_line() {
        assert_eq!(Config::parse("check:\n  fail_on: always").unwrap_err().line, 2);
        assert!(Config::parse("stacks:\n  - name: prod\n    paths: ['a[']").unwrap_err().message.contains("a["));
    }
}
