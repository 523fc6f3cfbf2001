//! Every kind of page over a year of plans: from connecting to the last byte, one request at a time.

use std::time::{Duration, Instant};

use kubeplan_testkit::{ADMIN_TOKEN, Client, Database, Sendable, scenario, scenario_names};
use reqwest::Method;
use sqlx::AssertSqlSafe;

const REQUESTS_PER_PAGE: usize = 100;
const TARGET_MILLISECONDS: f64 = 50.0;

const PULLS: &str = "from pulls p join repositories r on r.id = repository_id";
const PLANS: &str = "from plans p where repository_id = 2";
const CHANGES: &str = "from changes tablesample system (5) repeatable (1) where repository_id = 2";

/// A name, and the query for such pages' paths. All but the inbox are of the busiest repository.
fn pages() -> Vec<(&'static str, String)> {
    let fixed = |path: &str| format!("select '{path}'");
    let of_pulls = |state: &str, rest: &str| {
        format!("select '/repos/bench/r0/pulls/' || number || '{rest}' {PULLS} where name = 'r0' and state = '{state}'")
    };
    vec![
        ("Inbox", fixed("/")),
        ("Inbox, searched", fixed("/?q=change+99&verdict=danger")),
        ("Inbox, merged and searched", fixed("/?show=merged&q=change+12")),
        ("Repositories", fixed("/repos")),
        ("Repository, 30 days", fixed("/repos/bench/r0")),
        ("Repository, 90 days", fixed("/repos/bench/r0?days=90")),
        ("Acknowledgements", fixed("/repos/bench/r0/acknowledgements")),
        ("Objects, searched", fixed("/repos/bench/r0/objects?q=deployment")),
        ("Object's history", format!("select '/repos/bench/r0/objects/' || id {CHANGES}")),
        ("Review, open", of_pulls("open", "")),
        ("Review, searched", of_pulls("open", "?q=image")),
        ("Review, merged", of_pulls("merged", "")),
        ("Pushes", of_pulls("open", "/pushes")),
        ("Comparison", of_pulls("open", "/compare")),
        ("Plan", format!("select '/plans/' || id {PLANS}")),
        ("One object of a plan", format!("select '/plans/' || plan_id || '/changes/' || id {CHANGES}")),
    ]
}

/// Uploads the recorded plans, and copies their rows.
pub async fn fill(server: &Client, database: &Database) {
    let mut names = scenario_names();
    names.sort();
    for name in names {
        let query = format!("branch=main&commit=0000000&stack={name}");
        server.upload("bench/recorded", &query, scenario(&name)).await.expect(201);
    }
    database.execute(include_str!("history.sql")).await;
    database.execute("analyze").await;
    while database.count("status_changes").await > 0 {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    database.execute("vacuum analyze").await;
    database.execute("checkpoint").await;
    for rows in ["plans", "changes", "findings", "pulls", "pulls where state = 'open'", "acknowledgements"] {
        println!("{:>7} {rows}", database.count(rows).await);
    }
}

pub async fn measure(server: &Client, database: &Database) -> bool {
    let client = server.anonymous();
    let signed_in = client.request(Method::POST, "/login").form(&[("token", ADMIN_TOKEN)]).answer().await.expect(303);
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();

    println!("\n| Page | Median, ms | 95th percentile | Slowest |\n|---|--:|--:|--:|");
    let mut is_met = true;
    for (name, query) in pages() {
        let sample = format!("select path from ({query}) paths (path) order by md5(path) limit {REQUESTS_PER_PAGE}");
        let paths: Vec<String> =
            sqlx::query_scalar(AssertSqlSafe(sample)).fetch_all(&mut database.connect().await).await.unwrap();
        let mut times = Vec::new();
        for path in paths.iter().cycle().take(REQUESTS_PER_PAGE) {
            let started = Instant::now();
            client.request(Method::GET, path).header("cookie", cookie).answer().await.expect(200);
            times.push(started.elapsed().as_secs_f64() * 1000.0);
        }
        let [median, high, slowest] = crate::spread(&times);
        println!("| {name} | {median:.1} | {high:.1} | {slowest:.0} |");
        is_met &= high < TARGET_MILLISECONDS;
    }
    is_met
}
