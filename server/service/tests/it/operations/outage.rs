//! The database goes away and comes back, and replicas start together.

use futures_util::future::join_all;
use kubeplan_testkit::{Database, TestServer, eventually, scenario};
use tokio::net::{TcpListener, UnixStream};
use tokio::sync::watch;

use crate::api::{PULL, REPO};
use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has};

/// The way from a server to its database. Other tests share PostgreSQL itself, which has to stay up.
struct Link {
    url: String,
    is_up: watch::Sender<bool>,
}

impl Link {
    async fn to(database: &Database) -> Self {
        let url = url::Url::parse(&database.url).unwrap();
        let socket = format!("{}/.s.PGSQL.5432", url.query_pairs().find(|(name, _)| name == "host").unwrap().1);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("postgres://kubeplan@{}/{}?sslmode=disable", listener.local_addr().unwrap(), database.name);
        let (is_up, state) = watch::channel(true);
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let (mut far, mut state) = (UnixStream::connect(&socket).await.unwrap(), state.clone());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|is_up| !is_up) => {}
                        _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                    }
                });
            }
        });
        Link { url, is_up }
    }
}

#[tokio::test]
async fn without_its_database_the_server_says_when_to_retry_and_then_recovers_by_itself() {
    let database = Database::new().await;
    let link = Link::to(&database).await;
    let builder = TestServer::builder().database(&database).flags([format!("--database-url={}", link.url)]);
    let fixture = Fixture::with_server(builder, None).await;
    let server = &fixture.server;
    fixture.plan("prod", ROUTINE).await;

    link.is_up.send_replace(false);
    let upload = server.upload_to(&fixture.pull, "prod", scenario(DANGEROUS)).await;
    for answer in [upload, server.get(REPO).await, server.get("/readyz").await] {
        assert_ne!(answer.expect_problem(503, "database is unavailable").header("retry-after"), "");
    }
    let page = server.get("/").await.expect(503);
    assert_has(&page.text, &["<html", "database is unavailable"]);
    assert_ne!(page.header("retry-after"), "");
    server.get("/healthz").await.expect(200);
    server.get("/metrics").await.expect(200);

    link.is_up.send_replace(true);
    eventually("readiness", async || (server.get("/readyz").await.status == 200).then_some(())).await;
    fixture.plan("prod", DANGEROUS).await;
    assert_eq!(fixture.check().await, "failure");
}

#[tokio::test]
async fn replicas_that_start_together_on_an_empty_database_all_serve() {
    let database = Database::new().await;
    let replicas = join_all((0..4).map(|_| TestServer::builder().database(&database).start())).await;
    let id = replicas[0].upload(REPOSITORY, PULL, scenario(ROUTINE)).await.expect(201).field("id");
    for replica in &replicas {
        replica.get(&format!("/api/v1/plans/{id}")).await.expect(200);
    }
}

#[tokio::test]
async fn an_old_replica_starts_on_a_database_that_a_newer_one_has_migrated() {
    let server = TestServer::start().await;
    server.database.execute("insert into _sqlx_migrations values (9999, 'newer', now(), true, '', 0)").await;
    server.stop().await.start().await.get("/readyz").await.expect(200);
}
