//! Rules about what the apply deletes, for good or to create it again.

pub mod address_churn;
pub mod cascading_delete;
pub mod crossplane_destroy;
pub mod data_loss;
pub mod forced_replacement;
pub mod object_deleted;
