//! Tests that run a whole review on a small plan, which [`support::TestPlan`] builds. Each file covers one topic. A
//! rule's tests are in the rule's own file, and the tests on recorded plans are in `tests/it`.

mod changes;
mod configuration;
mod credential_forms;
mod documents;
mod fields;
mod helm;
mod planted_secrets;
mod secrets;
pub mod support;
mod upgrades;
