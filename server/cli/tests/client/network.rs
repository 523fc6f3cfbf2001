//! The server's connections through an HTTPS proxy, and through PgBouncer.

use std::io::Read;
use std::net::TcpListener;

use kubeplan_testkit::{FakeGitHub, ServerProcess, TestServer};

use crate::job::KUBEPLAN;
use crate::stub_server::{Step, StubServer};

#[tokio::test]
async fn calls_to_github_go_through_the_proxy_unless_it_is_excepted() {
    let github = FakeGitHub::start();
    let unreachable =
        ["--github-api-url=https://127.0.0.1:1/api/v3", "--oidc-issuer=https://127.0.0.1:1", "--database-url=none"];
    let flags = TestServer::builder().github(&github).flags(unreachable).all_flags();
    for (no_proxy, is_proxied) in [("", true), ("127.0.0.1", false)] {
        let proxy = StubServer::start((0..20).map(|_| Step::Answer("502 Bad Gateway", String::new())).collect());
        let mut doctor = ServerProcess::command(KUBEPLAN);
        doctor.arg("doctor").args(&flags).env("HTTPS_PROXY", &proxy.url).env("NO_PROXY", no_proxy).output().unwrap();
        assert_eq!(proxy.requests().iter().any(|head| head.starts_with("CONNECT 127.0.0.1:1 ")), is_proxied);
    }
}

#[test]
fn a_connection_to_the_database_sets_only_parameters_that_pgbouncer_accepts() {
    let pooler = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("--database-url=postgres://kubeplan@{}/kubeplan?sslmode=disable", pooler.local_addr().unwrap());
    let flags = TestServer::builder().flags([url]).all_flags();
    let serving = std::thread::spawn(move || ServerProcess::command(KUBEPLAN).arg("serve").args(flags).output());

    let (mut client, mut length) = (pooler.accept().unwrap().0, [0; 4]);
    client.read_exact(&mut length).unwrap();
    let mut startup = vec![0; u32::from_be_bytes(length) as usize - length.len()];
    client.read_exact(&mut startup).unwrap();
    drop(client);
    serving.join().unwrap().unwrap();

    // After the protocol's version come names and values, each ended by a NUL.
    let names: Vec<_> =
        str::from_utf8(&startup[4..]).unwrap().split('\0').step_by(2).filter(|name| !name.is_empty()).collect();
    let accepted = ["user", "database", "application_name", "client_encoding", "DateStyle", "TimeZone"];
    assert!(names.contains(&"user") && names.iter().all(|name| accepted.contains(name)), "{names:?}");
}
