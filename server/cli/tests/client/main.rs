//! The commands that call a server, run as CI runs them; and what an operator sees of the server's process.

mod actions;
mod ci_systems;
mod inputs;
mod job;
mod operations;
mod retries;
mod scripted;
mod token;
