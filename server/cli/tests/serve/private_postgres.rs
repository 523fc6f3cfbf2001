//! The database that the server starts by itself.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use kubeplan_testkit::{Client, ServerProcess, TestServer, eventually, scenario, signal};
use tempfile::TempDir;

use crate::{KUBEPLAN, REPOSITORY};

/// A user's home, which others may not enter, with nothing of kubeplan's in it yet.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Home(tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir().unwrap())
    }

    fn data(&self) -> PathBuf {
        self.0.path().join("kubeplan's data")
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = ServerProcess::command(KUBEPLAN);
        let flags = TestServer::builder().flags(["--admin-token=", "--secret-key="]).all_flags();
        command.arg(subcommand).args(flags).env("KUBEPLAN_DATA_DIR", self.data()).current_dir(self.0.path());
        command
    }

    fn serve(&self) -> (ServerProcess, Client) {
        let server = ServerProcess::spawn(&mut self.command("serve"));
        let admin = server.with_token(fs::read_to_string(self.data().join("admin-token")).unwrap().trim());
        (server, admin)
    }

    fn pid_file(&self) -> PathBuf {
        self.data().join("postgres/postmaster.pid")
    }

    /// The process id, and the socket's folder.
    fn postmaster(&self) -> (u32, PathBuf) {
        let text = fs::read_to_string(self.pid_file()).unwrap();
        let lines: Vec<&str> = text.lines().collect();
        (lines[0].parse().unwrap(), lines[4].into())
    }
}

async fn upload(admin: &Client) -> String {
    let uploaded = admin.upload(REPOSITORY, "pull=1&commit=abc1234", scenario("selector-three-ways")).await;
    format!("/plans/{}", uploaded.expect(201).field("id"))
}

async fn assert_shows(admin: &Client, page: &str) {
    assert!(admin.get(page).await.expect(200).text.contains("app.kubernetes.io/name"));
}

async fn gone(path: &Path) {
    eventually("PostgreSQL to stop", async || (!path.exists()).then_some(())).await;
}

fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn it_is_private_stops_with_the_server_and_keeps_its_plans() {
    let home = Home::new();
    let (server, admin) = home.serve();
    let page = upload(&admin).await;
    let (_, sockets) = home.postmaster();
    for path in [&sockets, &home.data(), &home.data().join("admin-token"), &home.data().join("secret-key")] {
        assert_eq!(fs::metadata(path).unwrap().mode() & 0o077, 0, "{}", path.display());
    }
    assert_ne!(fs::metadata(home.pid_file()).unwrap().uid(), 0);
    assert_eq!(fs::read_to_string(home.pid_file()).unwrap().lines().nth(5), Some(""), "it listens on TCP");
    assert!(refusal(&mut home.command("serve")).contains("another kubeplan is using"));
    let diagnosis = String::from_utf8(home.command("doctor").output().unwrap().stdout).unwrap();
    assert!(diagnosis.starts_with("ok     Database"), "{diagnosis}");

    assert!(server.terminate().success());
    assert!(!home.pid_file().exists() && !sockets.exists());
    let (server, admin) = home.serve();
    assert_shows(&admin, &page).await;
    server.terminate();
}

#[tokio::test]
async fn it_comes_back_whatever_was_killed() {
    let home = Home::new();
    let (server, admin) = home.serve();
    let page = upload(&admin).await;
    server.kill();
    gone(&home.pid_file()).await;

    // This time the next server starts while the last one's PostgreSQL is still on its way out.
    home.serve().0.kill();
    let (server, admin) = home.serve();
    assert_shows(&admin, &page).await;

    signal("KILL", home.postmaster().0);
    server.kill();
    let (server, admin) = home.serve();
    assert_shows(&admin, &page).await;
    server.terminate();
}

#[tokio::test]
async fn it_is_started_again_when_it_alone_is_killed_or_stopped() {
    let home = Home::new();
    let (server, admin) = home.serve();
    let page = upload(&admin).await;
    let (_, sockets) = home.postmaster();
    for way in ["KILL", "INT"] {
        let (ended, _) = home.postmaster();
        signal(way, ended);
        let is_another =
            || fs::read_to_string(home.pid_file()).is_ok_and(|text| !text.starts_with(&format!("{ended}\n")));
        eventually("PostgreSQL to be back", async || {
            (is_another() && admin.get(&page).await.status == 200).then_some(())
        })
        .await;
    }
    assert_shows(&admin, &page).await;

    assert!(server.terminate().success());
    assert!(!home.pid_file().exists() && !sockets.exists());
}

#[tokio::test]
async fn the_server_ends_though_its_database_hangs() {
    let home = Home::new();
    let (server, admin) = home.serve();
    let page = upload(&admin).await;
    let (postmaster, sockets) = home.postmaster();
    // Only Linux lists a process's children. Elsewhere the postmaster alone hangs.
    let backends = fs::read_to_string(format!("/proc/{postmaster}/task/{postmaster}/children")).unwrap_or_default();
    let all: Vec<u32> = backends.split_whitespace().map(|pid| pid.parse().unwrap()).chain([postmaster]).collect();
    all.iter().for_each(|process| signal("STOP", *process));
    let status = server.terminate();
    all.iter().for_each(|process| signal("CONT", *process));
    assert!(status.success());

    eventually("PostgreSQL to end", async || (!sockets.exists()).then_some(())).await;
    let (_server, admin) = home.serve();
    assert_shows(&admin, &page).await;
}

#[test]
fn without_its_programs_the_server_says_how_to_install_them() {
    let home = Home::new();
    let said = refusal(home.command("serve").env("KUBEPLAN_POSTGRES_BIN", home.0.path()));
    for words in ["apt-get install postgresql", "brew install", "DATABASE_URL"] {
        assert!(said.contains(words), "{said}");
    }
}

#[tokio::test]
async fn the_demo_signs_in_by_its_link_once_and_leaves_the_data_folder_alone() {
    let home = Home::new();
    let server = ServerProcess::spawn(home.command("serve").arg("--demo"));
    let (link, browser) = (server.greeting.split_whitespace().last().unwrap(), server.anonymous());
    assert_ne!(browser.get(link).await.expect(303).header("set-cookie"), "");
    assert_eq!(browser.get(link).await.header("set-cookie"), "");
    assert!(server.terminate().success());
    assert!(!home.data().exists());
}
