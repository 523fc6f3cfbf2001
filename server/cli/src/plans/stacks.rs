//! Finds the plans in the files and folders given, and names their stacks.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, path};

use anyhow::{Context, bail, ensure};
use serde::de::IgnoredAny;
use walkdir::WalkDir;

use super::file::{Plan, PlanFormat, STANDARD_INPUT};
use crate::ci::DEFAULT_STACK;

const EXTENSIONS: [&str; 8] = [".gz", ".zst", ".json", ".out", ".bin", ".binary", ".tfplan", ".plan"];
/// File names that say nothing about the stack.
const USUAL_NAMES: [&str; 5] = ["tfplan", "plan", "terraform", "tofu", ""];
/// How the names of binary plans end.
const BINARY_NAMES: [&str; 5] = ["tfplan", ".plan", "plan.out", "plan.bin", "plan.binary"];

/// Terragrunt generates the units of a `terragrunt.stack.hcl` here. Other hidden folders hold caches and copies.
const TERRAGRUNT_STACK: &str = ".terragrunt-stack";
/// How the names of copies end that an editor or a person leaves behind.
const BACKUP_NAMES: [&str; 5] = [".bak", ".backup", ".old", ".orig", "~"];

/// The plans by their stacks' names. One file's stack is `name`; any others are named by path, under `name`.
pub fn find(inputs: &[PathBuf], name: Option<&str>, by_path: bool) -> anyhow::Result<BTreeMap<String, Plan>> {
    let base = match inputs {
        _ if by_path => common_base(inputs)?,
        [only] if !only.is_dir() => return Ok([(name.unwrap_or(DEFAULT_STACK).to_owned(), Plan::at(only)?)].into()),
        [folder] => path::absolute(folder)?,
        _ => common_base(inputs)?,
    };
    let mut stacks = BTreeMap::new();
    for input in inputs {
        ensure!(
            input != Path::new(STANDARD_INPUT),
            "a plan on standard input has no path to name its stack after; give that plan alone, without --by-path"
        );
        let plans = if input.is_dir() { plans_under(input)? } else { vec![Plan::at(input)?] };
        for plan in plans {
            match stacks.entry(stack_name(name, path::absolute(&plan.path)?.strip_prefix(&base)?)) {
                Entry::Vacant(place) => drop(place.insert(plan)),
                Entry::Occupied(mut place) => {
                    let kept = either(place.key(), place.get(), &plan)?.clone();
                    place.insert(kept);
                }
            }
        }
    }
    Ok(stacks)
}

/// A binary plan often lies beside the JSON that was made from it.
fn either<'a>(stack: &str, one: &'a Plan, other: &'a Plan) -> anyhow::Result<&'a Plan> {
    let is_text = |plan: &Plan| -> anyhow::Result<bool> {
        let is_json =
            plan.begins_as_a_plan || plan.begins_as_an_object || plan.path.extension() == Some("json".as_ref());
        Ok(plan.format == PlanFormat::Json && !is_json && fs::metadata(&plan.path)?.len() > 0)
    };
    let (binary, json) = match (one.format, other.format) {
        _ if one.path == other.path => return Ok(one),
        // The plan's text for people to read may lie beside it.
        _ if is_text(one)? && !is_text(other)? => return Ok(other),
        _ if is_text(other)? && !is_text(one)? => return Ok(one),
        (PlanFormat::Binary, PlanFormat::Json) => (one, other),
        (PlanFormat::Json, PlanFormat::Binary) => (other, one),
        _ => bail!(
            "{} and {} would both be the stack {stack:?}; move one of the files, or give each alone, with its own --stack",
            one.path.display(),
            other.path.display()
        ),
    };
    // An archive or a copy gives its files nearly the same time, in any order.
    let written = |plan: &Plan| fs::metadata(&plan.path)?.modified();
    let is_stale = written(binary)?.duration_since(written(json)?).is_ok_and(|age| age.as_secs() > 5);
    Ok(if is_stale { binary } else { json })
}

/// The working folder where it holds every input, so that a name does not depend on which others are sent.
fn common_base(inputs: &[PathBuf]) -> anyhow::Result<PathBuf> {
    let inputs = inputs.iter().map(path::absolute).collect::<Result<Vec<_>, _>>()?;
    let holds_all = |folder: &&Path| inputs.iter().all(|input| input.starts_with(folder) && input != folder);
    let here = env::current_dir()?;
    let mut candidates = [here.as_path()].into_iter().chain(inputs.iter().take(1).flat_map(|first| first.ancestors()));
    Ok(candidates.find(holds_all).unwrap_or(&here).to_owned())
}

fn stack_name(prefix: Option<&str>, relative: &Path) -> String {
    let named =
        relative.components().filter(|part| matches!(part, Component::Normal(name) if *name != TERRAGRUNT_STACK));
    let mut parts: Vec<String> = named.map(|part| part.as_os_str().to_string_lossy().into_owned()).collect();
    let file = parts.pop().unwrap_or_default();
    let stem = EXTENSIONS.iter().fold(file.as_str(), |stem, extension| stem.strip_suffix(extension).unwrap_or(stem));
    let own = Some(stem).filter(|stem| !USUAL_NAMES.contains(stem));
    let all: Vec<&str> = prefix.into_iter().chain(parts.iter().map(String::as_str)).chain(own).collect();
    if all.is_empty() { DEFAULT_STACK.to_owned() } else { all.join("/") }
}

fn plans_under(folder: &Path) -> anyhow::Result<Vec<Plan>> {
    // .terraform and .terragrunt-cache hold copies, and other people's modules.
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_passed_over = name.starts_with('.') && name != TERRAGRUNT_STACK || name == "node_modules";
        entry.depth() == 0 || !entry.file_type().is_dir() || !is_passed_over
    };
    let mut plans = Vec::new();
    let leads_nowhere = |error: &walkdir::Error| {
        error.loop_ancestor().is_some() || error.path().is_some_and(|path| path.is_symlink() && !path.exists())
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted);
    for entry in entries.filter(|entry| !entry.as_ref().is_err_and(leads_nowhere)) {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        if entry.path().is_file() {
            let plan = Plan::at(entry.path())?;
            if is_meant_as_a_plan(&plan)? {
                plans.push(plan);
            }
        }
    }
    Ok(plans)
}

/// A plan counts whatever its name. So does an empty or cut-off file with a plan's name: passing over that would hide
/// a stack that failed.
fn is_meant_as_a_plan(plan: &Plan) -> anyhow::Result<bool> {
    let name = plan.path.file_name().unwrap_or_default().to_string_lossy();
    let ends_as = |name: &str, endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let has_binary_name = ends_as(&name, &BINARY_NAMES);
    let has_json_name = name.ends_with(".json") && !name.starts_with('.');
    Ok(match plan.format {
        PlanFormat::Binary | PlanFormat::Remote => true,
        PlanFormat::Compressed(_) if plan.begins_as_a_plan && plan.begins_as_an_object => {
            !ends_as(&name, &BACKUP_NAMES)
        }
        PlanFormat::Compressed(_) => {
            name.contains(".json.") || name.rsplit_once('.').is_some_and(|(inner, _)| ends_as(inner, &BINARY_NAMES))
        }
        PlanFormat::Json if ends_as(&name, &BACKUP_NAMES) => false,
        PlanFormat::Json if has_json_name && (plan.begins_as_a_plan || name.ends_with("plan.json")) => true,
        PlanFormat::Json if has_binary_name && !name.starts_with("._") && fs::metadata(&plan.path)?.len() == 0 => true,
        // A wrapper such as Terragrunt prints its own lines before the JSON.
        PlanFormat::Json if plan.begins_as_a_plan && (plan.begins_as_an_object || has_binary_name) => true,
        PlanFormat::Json if has_json_name || plan.begins_as_an_object => {
            let content = fs::read(&plan.path)?;
            let text = encoding_rs::UTF_8.decode(&content).0;
            match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&text) {
                Ok(keys) => keys.contains_key("format_version"),
                Err(error) if has_json_name => !error.is_data() && !is_written_by_hand(text.as_bytes(), &error),
                Err(error) => has_binary_name && error.is_eof(),
            }
        }
        // Such as an error that was written in its place. `plan.out` often holds the text for people to read.
        PlanFormat::Json => name.ends_with("tfplan") && !name.starts_with("._"),
    })
}

/// Whether it stops being JSON at a comment or a trailing comma, as a `tsconfig.json` does.
fn is_written_by_hand(content: &[u8], error: &serde_json::Error) -> bool {
    let line = content.split(|byte| *byte == b'\n').nth(error.line().saturating_sub(1));
    let rest = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
    error.is_syntax() && matches!(rest, Some([b'/', b'/' | b'*', ..] | [b'}' | b']', ..]))
}
