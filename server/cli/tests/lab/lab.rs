//! An API server on loopback, with Terraform, OpenTofu, Helm and the providers.

use std::net::TcpListener;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::job::Job;

const CLUSTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../conformance/cluster");
const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/lab");

/// The tests share the folder, so they take turns.
static TURN: Mutex<()> = Mutex::new(());

/// Stops when it is dropped.
pub struct Lab {
    _turn: MutexGuard<'static, ()>,
}

impl Lab {
    /// Gives the job the lab's programs and its kubeconfig.
    pub fn start(job: &mut Job) -> Self {
        let lab = Lab { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) };
        cluster("down").status().unwrap();
        // etcd also takes the port after its own.
        let listen = |port: u16| TcpListener::bind(("127.0.0.1", port));
        let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..30_000));
        let port = ports.find(|port| (0..3).all(|next| listen(port + next).is_ok())).unwrap();
        let up = cluster("up")
            .env("LAB_AUDIT", "1")
            .env("LAB_PORT", port.to_string())
            .env("LAB_ETCD_PORT", (port + 1).to_string())
            .output()
            .unwrap();
        assert!(up.status.success(), "The lab needs Linux and micromamba:\n{}", String::from_utf8_lossy(&up.stderr));

        let exported = job.run(&format!("{}env", String::from_utf8(up.stdout).unwrap())).expect(0).output;
        let is_of_lab = |name: &str| {
            ["PATH", "KUBECONFIG", "KUBE_CONFIG_PATH", "TF_CLI_CONFIG_FILE", "CHECKPOINT_DISABLE"].contains(&name)
        };
        job.set(
            &exported
                .lines()
                .filter_map(|line| line.split_once('='))
                .filter(|(name, _)| is_of_lab(name))
                .collect::<Vec<_>>(),
        );
        lab
    }

    /// Every request of the user `reviewer`, as the API server has logged it.
    pub fn audit_log(&self) -> Vec<serde_json::Value> {
        let log = std::fs::read_to_string(format!("{FOLDER}/run/audit.log")).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn cluster(action: &str) -> Command {
    let mut command = Command::new(CLUSTER);
    command.arg(action).env("LAB_DIR", FOLDER).env_remove("LAB_KUBERNETES");
    command
}

impl Drop for Lab {
    fn drop(&mut self) {
        cluster("down").status().ok();
    }
}
