//! Writes the job summary and the step's outputs, when the upload runs in GitHub Actions.

use std::fs::OpenOptions;
use std::io::Write;

use kubeplan_engine::report::code;
use kubeplan_environment::variable;

use super::uploader::Uploaded;

pub const SUMMARY_FILE: &str = "GITHUB_STEP_SUMMARY";
/// GitHub drops a step's summary of more than 1 MiB.
const MOST_REVIEW_BYTES: usize = 900_000;

pub fn publish(uploads: &[(&str, Uploaded)]) {
    let mut uploads: Vec<_> = uploads.iter().collect();
    uploads.sort_by_key(|(_, uploaded)| std::cmp::Reverse(uploaded.verdict));
    let Some((_, worst)) = uploads.first() else { return };
    append(
        "GITHUB_OUTPUT",
        &format!("verdict={}\nurl={}\n", worst.verdict.as_str(), worst.url.replace(['\r', '\n'], "")),
    );

    let mut summary = String::new();
    for (stack, Uploaded { verdict, url, markdown, .. }) in uploads {
        summary += &format!("**kubeplan** {}: {} · [Open the review]({url})\n\n", code(stack), verdict.as_str());
        if let Some(review) = markdown.as_ref().filter(|review| summary.len() + review.len() < MOST_REVIEW_BYTES) {
            summary += review;
            summary.push('\n');
        }
    }
    append(SUMMARY_FILE, &summary);
}

/// The plans are stored by now, so a failure here does not fail the job.
fn append(file_variable: &str, text: &str) {
    let Some(path) = variable(file_variable) else { return };
    let file = OpenOptions::new().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
        eprintln!("kubeplan: cannot write to {file_variable}: {error}");
    }
}
