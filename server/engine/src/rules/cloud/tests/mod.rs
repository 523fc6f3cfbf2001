//! Tests of the rules on plans that hold cloud resources.

mod cluster_access;
mod loss;
mod workload_identity;

use serde_json::{Value as Json, json};

use crate::report::Severity::{self, Danger, Note, Warning};
use crate::report::Verdict;
use crate::tests::support::{TestPlan, config_map, deployment, object};

const ROLE: &str = "arn:aws:iam::111122223333:role/orders";

/// Adds changes of cloud resources to a test plan.
trait Cloud: Sized {
    fn change(self, address: &str, actions: &[&str], before: &Json, after: &Json) -> Self;

    fn kept(self, address: &str, attributes: &Json) -> Self {
        self.change(address, &["no-op"], attributes, attributes)
    }

    fn created(self, address: &str, attributes: &Json) -> Self {
        self.change(address, &["create"], &Json::Null, attributes)
    }

    fn deleted(self, address: &str, attributes: &Json) -> Self {
        self.change(address, &["delete"], attributes, &Json::Null)
    }

    fn replaced(self, address: &str, attributes: &Json) -> Self {
        self.change(address, &["delete", "create"], attributes, attributes)
    }

    fn updated(self, address: &str, before: &Json, after: &Json) -> Self {
        self.change(address, &["update"], before, after)
    }
}

impl Cloud for TestPlan {
    fn change(self, address: &str, actions: &[&str], before: &Json, after: &Json) -> Self {
        self.resource(address, json!({"actions": actions, "before": before, "after": after}))
    }
}

fn worst(plan: &TestPlan) -> Option<Severity> {
    plan.review().findings.iter().map(|finding| finding.severity).max()
}
