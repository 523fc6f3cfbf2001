//! Rules about wider access: new privileges, network exposure and credentials in plain text.

pub mod network_exposure;
pub mod plaintext_secret;
pub mod privilege_escalation;
