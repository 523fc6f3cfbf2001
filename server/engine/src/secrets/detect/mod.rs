//! Recognises credentials that Terraform has not marked, by their names, their formats and the text around them.

pub mod assignments;
pub mod commands;
pub mod generated;
pub mod likelihood;
pub mod literals;
pub mod logins;
pub mod names;
pub mod nearby;
pub mod patterns;
pub mod pointers;
pub mod siblings;
pub mod spelling;
pub mod tables;
pub mod urls;
pub mod vocabulary;
pub mod xml;
