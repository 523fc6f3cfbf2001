//! Rules about applies that succeed and leave something broken, at once or later.

pub mod budget_blocks_drain;
pub mod crossplane_unreviewed_apply;
pub mod dangling_reference;
pub mod major_upgrade;
pub mod pods_forbidden;
pub mod scheduling_change;
pub mod service_without_pods;
pub mod stale_config;
pub mod suspicious_quantity;
