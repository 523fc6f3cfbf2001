//! Limits the work of evaluations, because a policy can come from an untrusted plan.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::datum::Stop;
use crate::kube::go_regex::GoRegex;

/// The API server's own limit is a cost of a million for each expression, and one step here costs it about one.
const STEPS_OF_ONE: usize = 1_000_000;
const STEPS_OF_ALL: usize = 20_000_000;
/// Each object adds to the steps of all, so that the work grows no faster than the plan.
const STEPS_PER_OBJECT: usize = 50_000;
const STEPS_PER_PATTERN: usize = 5_000;
const MAX_KEPT_PATTERNS: usize = 200;

pub struct Meter {
    left_of_one: Cell<usize>,
    left_of_others: Cell<usize>,
    patterns: RefCell<HashMap<String, Rc<GoRegex>>>,
}

impl Meter {
    pub fn for_objects(count: usize) -> Self {
        let left_of_others = Cell::new(STEPS_OF_ALL + count * STEPS_PER_OBJECT);
        Meter { left_of_one: Cell::new(0), left_of_others, patterns: RefCell::default() }
    }

    /// For one of several threads, which judges `part` of `whole` objects.
    pub fn keep_share(&self, part: usize, whole: usize) {
        self.left_of_others.set(self.left_of_others.get() / whole.max(1) * part);
    }

    pub(super) fn start_expression(&self) {
        let left = self.left_of_others.get() + self.left_of_one.get();
        self.left_of_one.set(left.min(STEPS_OF_ONE));
        self.left_of_others.set(left - self.left_of_one.get());
    }

    pub(super) fn charge(&self, steps: usize) -> Result<(), Stop> {
        let left = self.left_of_one.get().checked_sub(steps);
        self.left_of_one.set(left.unwrap_or(0));
        left.map(drop).ok_or(Stop::TooCostly)
    }

    /// A pattern that kubeplan cannot read may still be one that Go can.
    pub(super) fn regex(&self, pattern: &str) -> Result<Rc<GoRegex>, Stop> {
        let mut patterns = self.patterns.borrow_mut();
        if let Some(regex) = patterns.get(pattern) {
            return Ok(regex.clone());
        }
        self.charge(STEPS_PER_PATTERN)?;
        if patterns.len() == MAX_KEPT_PATTERNS {
            patterns.clear();
        }
        let regex = Rc::new(GoRegex::new(pattern).ok_or(Stop::Unknown)?);
        patterns.insert(pattern.to_owned(), regex.clone());
        Ok(regex)
    }
}
