//! The conformance command. `server/conformance/run` starts the lab and calls it.

use clap::Parser;

fn main() -> anyhow::Result<()> {
    kubeplan_conformance::Command::parse().run()
}
