//! The engine's types in the OpenAPI document. The engine knows nothing of OpenAPI, and writes values and paths by
//! hand, so report.json describes them. A test holds it to every recorded plan.

use serde_json::{Map, Value};

pub fn schemas() -> Map<String, Value> {
    serde_json::from_str(include_str!("report.json")).expect("report.json is an object")
}

macro_rules! stand_ins {
    ($($name:ident),*) => {$(
        #[derive(utoipa::ToSchema)]
        #[allow(dead_code, reason = "it only lends its name to a schema")]
        pub struct $name {}
    )*};
}

stand_ins!(Report, Change, Finding, Drift, Verdict, Effect, Effects, Severity, TerraformPlan);
