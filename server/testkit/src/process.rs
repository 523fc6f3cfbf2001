//! `kubeplan serve` as a process of its own, for tests that signal or kill it.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

use crate::Client;

/// Killed when dropped. It is also a [`Client`] with the admin token.
pub struct ServerProcess {
    /// What it printed as it started.
    pub greeting: String,
    client: Client,
    child: Child,
    _output: BufReader<ChildStdout>,
}

impl Deref for ServerProcess {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl ServerProcess {
    /// The binary, with none of the developer's own settings.
    pub fn command(binary: impl AsRef<Path>) -> Command {
        let mut command = Command::new(binary.as_ref());
        let is_setting = |name: &str| name.starts_with("KUBEPLAN_") || name.starts_with("DATABASE_URL");
        for (name, _) in std::env::vars().filter(|(name, _)| is_setting(name) && name != "KUBEPLAN_POSTGRES_BIN") {
            command.env_remove(name);
        }
        command
    }

    /// Returns once it serves.
    pub fn start(binary: impl AsRef<Path>, flags: &[String]) -> Self {
        Self::spawn(Self::command(binary).arg("serve").args(flags))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut greeting = String::new();
        while !greeting.contains("Sign in") {
            assert_ne!(output.read_line(&mut greeting).unwrap(), 0, "the server ended, having said: {greeting}");
        }
        let address = greeting.split_once("listening on ").unwrap().1.split_whitespace().next().unwrap();
        ServerProcess { client: Client::new(&format!("http://{address}")), greeting, child, _output: output }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends SIGTERM, and waits.
    pub fn terminate(mut self) -> ExitStatus {
        signal("TERM", self.id());
        self.child.wait().unwrap()
    }

    /// As `kill -9` does.
    pub fn kill(self) {}
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// `name` is such as `TERM`.
pub fn signal(name: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}
