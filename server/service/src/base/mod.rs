//! Small tools that every layer uses. They import nothing else from the service.

pub mod crypto;
pub mod jwt;
pub mod metrics;
pub mod names;
