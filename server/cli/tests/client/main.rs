//! The commands that call a server, run as CI runs them; and what an operator sees of the server's process.

mod actions;
mod ci_systems;
mod inputs;
mod job;
mod network;
mod operations;
mod retries;
mod review;
mod stub_server;
mod token;
