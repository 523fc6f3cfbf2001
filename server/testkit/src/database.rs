//! A database for each test, in one PostgreSQL that ends with the process.

use std::sync::LazyLock;

use kubeplan_service::PrivatePostgres;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::{FakeGitHub, eventually};

static POSTGRES: LazyLock<PrivatePostgres> = LazyLock::new(|| {
    let binaries = std::env::var_os("KUBEPLAN_POSTGRES_BIN").map(std::path::PathBuf::from);
    PrivatePostgres::throwaway(binaries.as_deref()).unwrap()
});

#[derive(Clone)]
pub struct Database {
    pub name: String,
    pub url: String,
}

impl Database {
    pub async fn new() -> Self {
        let name = format!("test_{:016x}", fastrand::u64(..));
        sqlx::raw_sql(AssertSqlSafe(format!("create database {name}")))
            .execute(&mut Self::superuser().await)
            .await
            .unwrap();
        Database { url: POSTGRES.url(&name), name }
    }

    /// A connection to none of the tests' databases.
    pub async fn superuser() -> PgConnection {
        PgConnection::connect(&POSTGRES.url("postgres")).await.unwrap()
    }

    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connect().await).await.unwrap();
    }

    /// Loads what `pg_dump` wrote as plain text.
    pub async fn restore(&self, dump: &str) {
        let (mut connection, mut lines, mut statements) = (self.connect().await, dump.lines(), String::new());
        while let Some(line) = lines.next() {
            if line.starts_with("COPY ") {
                sqlx::raw_sql(AssertSqlSafe(std::mem::take(&mut statements))).execute(&mut connection).await.unwrap();
                let rows: String = lines.by_ref().take_while(|row| *row != "\\.").flat_map(|row| [row, "\n"]).collect();
                let mut copy = connection.copy_in_raw(line).await.unwrap();
                copy.send(rows.as_bytes()).await.unwrap();
                copy.finish().await.unwrap();
            } else if !line.starts_with('\\') {
                statements.extend([line, "\n"]);
            }
        }
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.unwrap();
    }

    /// `rows` is a table, with a condition if need be.
    pub async fn count(&self, rows: &str) -> i64 {
        let query = sqlx::query_scalar(AssertSqlSafe(format!("select count(*) from {rows}")));
        query.fetch_one(&mut self.connect().await).await.unwrap()
    }

    /// Every row of every table as text, with bytes as characters, to search for what must not be stored.
    pub async fn dump(&self) -> String {
        let mut connection = self.connect().await;
        sqlx::raw_sql("set bytea_output = escape").execute(&mut connection).await.unwrap();
        let tables = "select format('%I.%I', schemaname, tablename) from pg_tables
                      where schemaname not in ('pg_catalog', 'information_schema')";
        let mut rows: Vec<String> = Vec::new();
        for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut connection).await.unwrap() {
            let query = sqlx::query_scalar::<_, String>(AssertSqlSafe(format!("select t::text from {table} t")));
            rows.extend(query.fetch_all(&mut connection).await.unwrap());
        }
        rows.join("\n")
    }

    /// Waits until every webhook is delivered and every job is done, and checks that GitHub's contract was kept.
    pub async fn wait_until_idle(&self, github: Option<&FakeGitHub>) {
        // The maintenance job always queues itself again, and a job that was replaced while its server was killed never runs.
        let jobs = "select count(*) from graphile_worker.jobs
                    where (locked_at is not null or attempts < max_attempts)
                      and not (key is not distinct from 'upkeep' and run_at > now() + interval '1 minute')";
        let mut connection = self.connect().await;
        eventually("the webhooks and jobs to end", async || {
            let before = github.map_or(Some(0), FakeGitHub::deliveries_once_idle)?;
            let left: i64 = sqlx::query_scalar(jobs).fetch_one(&mut connection).await.unwrap();
            (left == 0 && github.map_or(Some(0), FakeGitHub::deliveries_once_idle)? == before).then_some(())
        })
        .await;
        assert_eq!(github.map(FakeGitHub::violations).unwrap_or_default(), [""; 0], "GitHub's contract was broken");
    }
}
