//! The commands that call a server, run as CI runs them; and what an operator sees of the server's process.

mod actions;
mod applies;
mod ci_systems;
mod comment;
mod gitlab;
mod history;
mod inputs;
mod install;
mod job;
mod network;
mod operations;
mod policies;
mod reports;
mod retries;
mod review;
mod source;
mod stub_server;
mod token;
