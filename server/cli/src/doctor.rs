//! `kubeplan doctor`, which prints what the service's checks say about a server's settings.

use std::process::ExitCode;

use kubeplan_engine::render::printable;
use kubeplan_service::{Health, Options, Settings, diagnose};

pub fn run(options: Options) -> anyhow::Result<ExitCode> {
    let settings = Settings::try_from(options)?;
    let diagnoses = tokio::runtime::Runtime::new()?.block_on(diagnose(&settings));
    for diagnosis in &diagnoses {
        let health = match diagnosis.health {
            Health::Good => "ok",
            Health::Incomplete => "to do",
            Health::Broken => "BROKEN",
        };
        let lines: Vec<_> = diagnosis.message.lines().map(printable).collect();
        println!("{health:<7}{:<14}{}", diagnosis.topic, lines.join(&format!("\n{:21}", "")));
    }
    Ok(ExitCode::from(u8::from(diagnoses.iter().any(|diagnosis| diagnosis.health == Health::Broken))))
}
