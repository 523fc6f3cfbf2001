//! x

pub mod generated;
pub mod logins;
pub mod names;
pub mod placeholders;
pub mod scan;
pub mod siblings;
pub mod spelling;
pub mod vocabulary;
