//! What the command prints and returns. The service's tests have each diagnosis.

use kubeplan_testkit::{ServerProcess, TestServer};

use crate::{KUBEPLAN, REPOSITORY};

/// The same setting, for the environment.
fn variable(flag: &str) -> (String, String) {
    let (name, value) = flag.trim_start_matches('-').split_once('=').unwrap();
    let prefix = if name == "database-url" { "" } else { "KUBEPLAN_" };
    (format!("{prefix}{}", name.to_uppercase().replace('-', "_")), value.to_owned())
}

#[tokio::test]
async fn it_fails_only_once_something_is_broken() {
    let (server, github) = TestServer::with_github().await;
    github.add_repository(REPOSITORY);
    let doctor = || {
        let mut command = ServerProcess::command(KUBEPLAN);
        let output = command
            .arg("doctor")
            .envs(server.flags().iter().map(|flag| variable(flag)))
            .env("KUBEPLAN_PUBLIC_URL", &server.url)
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let (status, said) = doctor();
    assert_eq!((status, said.lines().filter(|line| line.starts_with("ok ")).count()), (Some(0), 8), "{said}");

    github.change_app(|app| app.permissions.remove("checks"));
    let (status, said) = doctor();
    assert_eq!(status, Some(1));
    assert!(said.contains("BROKEN Permissions   in the App's settings, add checks: write"), "{said}");
}
