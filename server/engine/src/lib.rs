//! Turns a Terraform plan into a [`Report`]. No I/O, clock or async: equal input gives equal bytes.

pub mod path;
pub mod quantity;
pub mod report;
pub mod route;
pub mod schema;
mod table;
pub mod value;

pub use report::Report;
