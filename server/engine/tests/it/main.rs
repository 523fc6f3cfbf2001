//! The engine from outside, on plans that Terraform really made.

mod documentation;
mod input;
mod layers;
mod marks;
mod matrix;
mod recorded;
mod report;
mod scenarios;
