//! The server under strain, and over time.

mod limits;
mod outage;
mod retention;
