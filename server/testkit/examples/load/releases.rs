//! What the load benchmark uploads: plans or Reports of routine releases, no two alike.

use std::cell::Cell;
use std::process::Command;

use kubeplan_testkit::scenario;

const RELEASED: &str = "4.19.0";

pub struct Releases {
    /// The last part of the API's path: `plans` or `reports`.
    pub route: &'static str,
    body: String,
    made: Cell<usize>,
}

pub struct Release {
    /// Counts from 0.
    pub number: usize,
    pub version: String,
    pub body: String,
}

impl Releases {
    pub fn as_plans() -> Self {
        Self::new("plans", scenario("routine-release"))
    }

    pub fn as_reports(binary: &str) -> Self {
        let plan = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&plan, scenario("routine-release")).unwrap();
        let printed = Command::new(binary).args(["review", "--format", "json"]).arg(plan.path()).output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&printed.stdout).unwrap();
        Self::new("reports", report.to_string().into())
    }

    fn new(route: &'static str, body: Vec<u8>) -> Self {
        let body = String::from_utf8(body).unwrap();
        assert!(body.contains(RELEASED));
        Releases { route, body, made: Cell::new(0) }
    }

    pub fn next(&self) -> Release {
        let number = self.made.replace(self.made.get() + 1);
        let version = format!("5.{number}.0");
        Release { number, body: self.body.replace(RELEASED, &version), version }
    }
}
