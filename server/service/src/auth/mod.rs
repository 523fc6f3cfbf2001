//! Finds out who is calling, from a token or a browser session, and what they may do.

pub mod caller;
pub mod session;
pub mod tokens;
