//! `--cluster` and `--cluster-dry-run`, against a real API server.

mod access;
mod cases;
mod releases;
mod run;

use serde_json::Value;

use crate::job::Job;

const PLAN: &str = "terraform plan -input=false -out tfplan >/dev/null && terraform show -json tfplan > plan.json";
const APPLY: &str = "terraform init -input=false && terraform apply -input=false -auto-approve";
const RBAC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/rbac");

fn review(job: &Job, flags: &str) -> Value {
    serde_json::from_str(&job.run(&format!("kubeplan review plan.json --format json {flags}")).expect(0).output)
        .unwrap()
}

/// Each finding as `severity rule: message`.
fn findings(report: &Value, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let all = report["findings"].as_array().unwrap().iter();
    all.filter(|it| it["checklist"] != true && is_wanted(&text(&it["address"])))
        .map(|it| format!("{} {}: {}", text(&it["severity"]), text(&it["rule"]), text(&it["message"])))
        .collect()
}
