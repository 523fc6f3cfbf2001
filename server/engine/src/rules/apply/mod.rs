//! Rules about the apply itself: it fails, or it does not do what the plan says.

pub mod admission_refusal;
pub mod change_ignored;
pub mod chart_not_rendered;
pub mod claim_never_binds;
pub mod evidence_missing;
pub mod field_conflict;
pub mod immutable_field;
pub mod immutable_selector;
pub mod invalid_object;
pub mod name_collision;
pub mod plan_incomplete;
pub mod provider_inconsistency;
pub mod render_failure;
pub mod unfinished_release;
pub mod unknown_field;
pub mod unused_value;
