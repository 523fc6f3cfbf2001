//! `kubeplan serve` and `kubeplan doctor` as processes, which can be signalled and killed.

mod doctor;
mod log;
mod private_postgres;
mod replicas;

const KUBEPLAN: &str = env!("CARGO_BIN_EXE_kubeplan");
const REPOSITORY: &str = "acme/infra";
