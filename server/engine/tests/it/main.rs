//! Tests of the engine's public API, mostly on the plans in `fixtures`, which Terraform really made. `recorded` loads
//! them. `layers` and `documentation` check the project's source and manual.

mod apply_log;
mod documentation;
mod input;
mod large_plans;
mod layers;
mod marks;
mod matrix;
mod recorded;
mod report;
mod scenarios;
mod untrusted;
mod verify;
