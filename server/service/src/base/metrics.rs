//! The Prometheus metrics at `/metrics`. No label names a repository, so by default the endpoint needs no token.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type By<const LABELS: usize, M> = Family<[(&'static str, String); LABELS], M>;

const UPLOAD_OUTCOMES: [&str; 5] = ["stored", "repeated", "refused", "deferred", "failed"];
/// The values of the `kind` label of a failed call to GitHub.
pub const GITHUB_ERRORS: [&str; 4] = ["unavailable", "timeout", "rate-limit", "refused"];

pub struct Metrics {
    registry: Registry,
    requests: By<3, Counter>,
    request_seconds: By<2, Histogram>,
    uploads: By<1, Counter>,
    uploads_waiting: Gauge,
    upload_memory: Gauge,
    plan_bytes: Histogram,
    review_seconds: Histogram,
    plans_deleted: Counter,
    database_up: Gauge,
    jobs: Gauge,
    queue_age: Gauge<f64, AtomicU64>,
    github_requests: Counter,
    github_errors: By<1, Counter>,
    github_quota: By<1, Gauge>,
}

fn seconds() -> Histogram {
    Histogram::new([0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0])
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, metric: M, help: &str) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// An alert on a counter's increase misses its first step, unless the counter begins at zero.
fn from_zero(label: &'static str, values: &[&str]) -> By<1, Counter> {
    let family = By::<1, Counter>::default();
    values.iter().for_each(|value| drop(family.get_or_create(&[(label, (*value).to_owned())])));
    family
}

impl Metrics {
    fn new() -> Self {
        let mut registry = Registry::with_prefix("kubeplan");
        let all = &mut registry;
        let by_route = Family::new_with_constructor(seconds as fn() -> Histogram);
        let sizes = Histogram::new(exponential_buckets(16_384.0, 4.0, 8));
        Metrics {
            requests: add(all, "http_requests", Family::default(), "Requests answered"),
            request_seconds: add(all, "http_request_duration_seconds", by_route, "Time to answer a request"),
            uploads: add(all, "uploads", from_zero("outcome", &UPLOAD_OUTCOMES), "Plans uploaded, by outcome"),
            uploads_waiting: add(all, "uploads_waiting", Gauge::default(), "Uploads that wait for memory"),
            upload_memory: add(
                all,
                "upload_memory_bytes",
                Gauge::default(),
                "Memory that uploads have reserved from the budget",
            ),
            plan_bytes: add(all, "plan_size_bytes", sizes, "Size of a plan, decompressed"),
            review_seconds: add(all, "review_duration_seconds", seconds(), "Time to turn a plan into a Report"),
            plans_deleted: add(
                all,
                "plans_deleted",
                Counter::default(),
                "Plans deleted because they were older than the retention period",
            ),
            database_up: add(all, "database_up", Gauge::default(), "Whether the database answered this scrape"),
            jobs: add(all, "queue_jobs", Gauge::default(), "Jobs that are due and not running, on any replica"),
            queue_age: add(all, "queue_age_seconds", Gauge::default(), "How long the oldest waiting job has been due"),
            github_requests: add(all, "github_requests", Counter::default(), "Calls to GitHub"),
            github_errors: add(all, "github_errors", from_zero("kind", &GITHUB_ERRORS), "Calls to GitHub that failed"),
            github_quota: add(
                all,
                "github_rate_limit_remaining",
                Family::default(),
                "Calls left in GitHub's rate limit, as last reported",
            ),
            registry,
        }
    }

    pub fn request(&self, method: &str, route: &str, status: u16, took: Duration) {
        let (method, route) = (("method", method.to_owned()), ("route", route.to_owned()));
        self.requests.get_or_create(&[method.clone(), route.clone(), ("status", status.to_string())]).inc();
        self.request_seconds.get_or_create(&[method, route]).observe(took.as_secs_f64());
    }

    pub fn upload(&self, status: u16) {
        let [stored, repeated, refused, deferred, failed] = UPLOAD_OUTCOMES;
        let outcome = match status {
            201 => stored,
            200 => repeated,
            429 | 503 => deferred,
            400..500 => refused,
            _ => failed,
        };
        self.uploads.get_or_create(&[("outcome", outcome.to_owned())]).inc();
    }

    /// Counts an upload as waiting, until the result is dropped.
    pub fn upload_waits(&'static self) -> impl Drop {
        struct Waiting(&'static Gauge);
        impl Drop for Waiting {
            fn drop(&mut self) {
                self.0.dec();
            }
        }
        self.uploads_waiting.inc();
        Waiting(&self.uploads_waiting)
    }

    pub fn review(&self, plan_bytes: usize, took: Duration) {
        self.plan_bytes.observe(plan_bytes as f64);
        self.review_seconds.observe(took.as_secs_f64());
    }

    pub fn plans_deleted(&self, count: u64) {
        self.plans_deleted.inc_by(count);
    }

    /// `error` is one of [`GITHUB_ERRORS`].
    pub fn github_call(&self, error: Option<&'static str>) {
        self.github_requests.inc();
        if let Some(kind) = error {
            self.github_errors.get_or_create(&[("kind", kind.to_owned())]).inc();
        }
    }

    pub fn github_quota(&self, installation: i64, remaining: i64) {
        self.github_quota.get_or_create(&[("installation", installation.to_string())]).set(remaining);
    }

    /// In the OpenMetrics text format. `backlog` is how many jobs are due and the age of the oldest in seconds. It is
    /// absent while the database is down.
    pub fn encode(&self, backlog: Option<(i64, f64)>, reserved_bytes: usize) -> String {
        self.database_up.set(backlog.is_some().into());
        if let Some((jobs, age_seconds)) = backlog {
            self.jobs.set(jobs);
            self.queue_age.set(age_seconds);
        }
        self.upload_memory.set(reserved_bytes as i64);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a String takes any text");
        text
    }
}
