//! Tells from a pull request's changed files that it needs no plan, where neither the configuration nor CI says so.

use kubeplan_engine::Config;

const PROSE: [&str; 3] = [".md", ".rst", ".adoc"];
const TERRAFORM: [&str; 5] = [".tf", ".tofu", ".tfvars", ".hcl", ".tftpl"];

/// Terraform may read a file of any kind, so this holds only where it clearly has no part.
pub(super) fn need_no_plan(paths: Option<&[String]>, repository_has_plans: bool) -> bool {
    let Some(paths) = paths else { return false };
    let ends_as = |path: &str, endings: &[&str]| endings.iter().any(|ending| path.ends_with(ending));
    if !paths.is_empty() && paths.iter().all(|path| path == Config::PATH || ends_as(path, &PROSE)) {
        return true;
    }
    // An App that is installed on a whole organisation also hears of repositories that have no Terraform.
    let has_terraform = paths.iter().any(|path| ends_as(path.trim_end_matches(".json"), &TERRAFORM));
    !has_terraform && !repository_has_plans
}
