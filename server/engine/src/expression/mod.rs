//! Evaluates CEL as the API server does for an admission policy, over objects of which parts are unknown or hidden.
//!
//! The `cel` crate parses the text. Its own evaluator has no unknown values, no limit on cost and none of Kubernetes'
//! libraries, so `compile` resolves the names, `evaluate` and `loops` run the result, and `functions` holds the libraries.
//! `datum` is a value at run time, `meter` limits the work, and `reads` tells which fields a result rests on.

mod compile;
mod datum;
mod evaluate;
mod functions;
mod loops;
mod meter;
mod reads;
#[cfg(test)]
mod tests;

pub use compile::{Expression, Names};
pub use datum::{Datum, Stop};
pub use evaluate::Evaluation;
pub use meter::Meter;
pub use reads::{FieldRead, Seen};
