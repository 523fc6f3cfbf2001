//! Writes the job summary and the step's outputs, when the command runs in GitHub Actions.

use std::fs::OpenOptions;
use std::io::Write;

use kubeplan_environment::variable;

const SUMMARY_FILE: &str = "GITHUB_STEP_SUMMARY";
/// GitHub drops a step's summary of more than 1 MiB.
pub const MOST_SUMMARY_BYTES: usize = 900_000;

pub fn has_summary() -> bool {
    variable(SUMMARY_FILE).is_some()
}

pub fn add_summary(markdown: &str) {
    append(SUMMARY_FILE, markdown);
}

pub fn set_output(name: &str, value: &str) {
    append("GITHUB_OUTPUT", &format!("{name}={}\n", value.replace(['\r', '\n'], "")));
}

/// The command has done its work by now, so a failure here does not fail the job.
fn append(file_variable: &str, text: &str) {
    let Some(path) = variable(file_variable) else { return };
    let file = OpenOptions::new().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
        eprintln!("kubeplan: cannot write to {file_variable}: {error}");
    }
}
