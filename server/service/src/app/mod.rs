//! The entry points that the `kubeplan` command calls: the server, its demo, and `kubeplan doctor`.

mod demo;
pub mod doctor;
pub mod server;
