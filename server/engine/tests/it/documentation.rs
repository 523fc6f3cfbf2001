//! The docs say what the code does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use kubeplan_engine::{Config, rules};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::recorded::{files_in, in_project};

const RULES_HEAD: &str = "# Rules

`kubeplan explain RULE` and the dashboard show the same text. A rule's level is the highest severity that it
raises, and [the configuration](configuration.md) can change that level. The checklist rules give advice on the Terraform
code. Their notes are shown collapsed, never affect the verdict, and are left out of a plan with no changes.

<!-- Written from the rules by `UPDATE_DOCS=1 cargo test -p kubeplan-engine documentation`. -->

| Rule | Level | Detects |
|---|---|---|
";

#[test]
fn the_rule_reference_is_the_rules_own_text() {
    let rows =
        rules::all().iter().map(|rule| format!("| [{0}](#{0}) | {1} | {2} |\n", rule.id, rule.level(), rule.summary));
    let sections = rules::all().iter().map(|rule| format!("\n{rule}"));
    let page: String = [RULES_HEAD.to_owned()].into_iter().chain(rows).chain(sections).collect();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(in_project("docs/reference/rules.md"), &page).unwrap();
    }
    let is_current = fs::read_to_string(in_project("docs/reference/rules.md")).unwrap() == page;
    assert!(is_current, "run `UPDATE_DOCS=1 cargo test -p kubeplan-engine documentation`");
}

#[test]
fn every_rule_has_its_own_id_and_all_of_its_text() {
    let mut ids = HashSet::new();
    for rule in rules::all() {
        assert!(ids.insert(rule.id), "{}", rule.id);
        for text in [rule.summary, rule.why, rule.remedy, rule.acceptable] {
            assert!(text.ends_with('.') && text.matches('`').count() % 2 == 0, "{}: {text}", rule.id);
        }
    }
}

#[test]
fn the_configuration_examples_are_valid() {
    let mut count = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let is_reference = page.ends_with("reference/configuration.md");
        for example in blocks.filter(|block| is_reference || block.starts_with("# .github/kubeplan.yml")) {
            assert_eq!(Config::parse(example).err(), None, "{}", page.display());
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for event in Parser::new_ext(&fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|own| own == anchor));
            if !is_there && !dest_url.contains("://") {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_page_that_the_code_names_exists() {
    let mention = Regex::new(r"docs/[a-z/-]+\.md").unwrap();
    let folders = ["server", "templates", "static", "deploy", "scripts", ".github", ".ci"];
    let files = folders.into_iter().flat_map(files_in).chain([in_project("Makefile")]);
    for file in files.filter(|file: &PathBuf| !file.iter().any(|part| part == "tests" || part == "target")) {
        for page in mention.find_iter(&String::from_utf8_lossy(&fs::read(&file).unwrap())) {
            assert!(fs::exists(in_project(page.as_str())).unwrap(), "{} names {}", file.display(), page.as_str());
        }
    }
}

fn pages() -> Vec<PathBuf> {
    let at_top = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(in_project);
    files_in("docs").into_iter().filter(|file| file.extension().is_some_and(|it| it == "md")).chain(at_top).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), None::<String>);
    for event in Parser::new(&fs::read_to_string(page).unwrap()) {
        match (event, &mut heading) {
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(heading)) => heading.push_str(&text),
            (Event::End(TagEnd::Heading(_)), _) => anchors.extend(heading.take()),
            _ => {}
        }
    }
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    anchors.iter().map(|heading| heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn the_engine_needs_no_runtime_server_or_database() {
    let arguments = ["tree", "--offline", "--package", "kubeplan-engine", "--edges", "normal", "--prefix", "none"];
    let tree = String::from_utf8(Command::new(env!("CARGO")).args(arguments).output().unwrap().stdout).unwrap();
    assert!(tree.contains("serde_json"));
    assert!(!["tokio", "actix", "sqlx", "askama"].iter().any(|name| tree.contains(name)), "{tree}");
}
