//! Reads the recorded plans, and the project's other files.

use std::fs;
use std::path::{Path, PathBuf};

use kubeplan_engine::{Config, Report, render};

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn scenario(name: &str) -> Vec<u8> {
    fs::read(in_project(&format!("fixtures/scenarios/{name}/plan.json"))).unwrap()
}

pub fn scenario_names() -> Vec<String> {
    let folders = fs::read_dir(in_project("fixtures/scenarios")).unwrap();
    let mut names: Vec<String> = folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect();
    assert!(!names.is_empty());
    names.sort();
    names
}

pub fn review(plan: &[u8]) -> Report {
    kubeplan_engine::review(plan, &Config::default()).unwrap()
}

pub fn every_format(report: &Report) -> String {
    [serde_json::to_string(report).unwrap(), render::text(report, false), render::markdown(report)].join("\n")
}

/// Every file below a folder of the project.
pub fn files_in(folder: &str) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(in_project(folder)).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}
