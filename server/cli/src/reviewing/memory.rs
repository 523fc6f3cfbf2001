//! Gives a plan's memory back to the system as soon as the engine has read the plan.
//!
//! mimalloc keeps freed memory for a second. That is as long as a large review takes, and would add a quarter to its peak.

pub struct ReturnedOnDrop<Json> {
    json: Json,
    // Fields are dropped in order, so this comes after the plan is freed.
    _collector: Collector,
}

struct Collector;

impl<Json> ReturnedOnDrop<Json> {
    pub fn new(json: Json) -> Self {
        ReturnedOnDrop { json, _collector: Collector }
    }
}

impl<Json: AsRef<[u8]>> AsRef<[u8]> for ReturnedOnDrop<Json> {
    fn as_ref(&self) -> &[u8] {
        self.json.as_ref()
    }
}

impl Drop for Collector {
    #[expect(unsafe_code, reason = "mimalloc has no safe wrapper for this")]
    fn drop(&mut self) {
        // SAFETY: it has no preconditions, may be called from any thread, and touches only memory that is free.
        unsafe { libmimalloc_sys::mi_collect(true) }
    }
}
