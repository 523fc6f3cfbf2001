//! Copies what GitHub says about repositories, pull requests and configuration files into the database.

pub mod config;
mod policy_files;
pub mod pull;
pub mod repository;
