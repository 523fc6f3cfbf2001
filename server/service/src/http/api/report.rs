//! The schemas of the engine's types in the OpenAPI document.
//!
//! `report.json` is written by hand, for two reasons. Deriving the schemas would add utoipa to the engine, and so to
//! the client's build. And the engine serialises values and paths with its own code, which a derive cannot describe.
//!
//! The test `the_documented_report_fits_every_recorded_plan` checks the Report of every recorded plan against
//! `report.json`. It fails on a field that is undocumented, missing or of another type.

use serde_json::{Map, Value};

pub fn schemas() -> Map<String, Value> {
    serde_json::from_str(include_str!("report.json")).expect("report.json is an object")
}

/// Declares empty types, through which a handler refers to the schema of the same name in `report.json`.
macro_rules! stand_ins {
    ($($name:ident),*) => {$(
        #[derive(utoipa::ToSchema)]
        #[allow(dead_code, reason = "it only lends its name to a schema")]
        pub struct $name {}
    )*};
}

stand_ins!(
    Report,
    Change,
    Field,
    Finding,
    Drift,
    Verdict,
    Effect,
    Effects,
    Severity,
    TerraformPlan,
    Apply,
    Verification,
    Match
);
