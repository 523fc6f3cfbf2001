//! Takes jobs from the queue and runs them. Across all replicas only one job with a given key runs at a time. Every
//! retry of a job is decided here.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use chrono::{DateTime, Utc};
use graphile_worker::{IntoTaskHandlerResult, TaskHandler, Worker, WorkerContext, WorkerOptions};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::{Next, call_budget};
use crate::error::Error;
use crate::queue::{Attempt, Job};
use crate::state::State;
use crate::{db, github};

const CONCURRENCY: usize = 6;
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// About a day, at the longest wait.
const MOST_FAILURES: u32 = 300;
/// A blip is not worth showing on a page.
const QUIET_FAILURES: u32 = 3;
/// By then GitHub has either made a write that timed out, or dropped it.
const TIMEOUTS_TO_RECHECK: u32 = 3;
/// About half a minute. GitHub may not find a pull request in the first seconds after it is opened.
const TRIES_TO_FIND_PULL: u32 = 8;
const WHEN_BUSY: Duration = Duration::from_millis(100);
/// New jobs wake a worker at once; those that wait for a time are found this often.
const POLL: Duration = Duration::from_millis(250);

impl TaskHandler for Attempt {
    const IDENTIFIER: &'static str = Attempt::TASK;

    /// An error here is the database's, and graphile_worker's own retry covers it.
    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let state = context.get_ext::<Arc<State>>().expect("workers are given the state");
        perform(self, state).await.map_err(|error| error.to_string())
    }
}

async fn perform(attempt: Attempt, state: &State) -> db::Result<()> {
    let (job, attempt) = (&attempt.job, Attempt { job: attempt.job.general_form(), failures: attempt.failures });
    // The lock goes with its connection, so a killed server holds up nobody.
    let mut lock = state.db.begin().await?;
    if !db::try_lock(&mut *lock, &attempt.job.key()).await? {
        lock.rollback().await?;
        return attempt.queue(&state.db, Some(Utc::now() + WHEN_BUSY)).await;
    }
    let (key, timing) = (attempt.job.key(), &state.settings.timing);
    if let Some(time) = call_budget::exhausted_until(&mut *lock, timing, &key).await? {
        lock.rollback().await?;
        tracing::warn!(job = key, until = %time, "a job is delayed because it has called GitHub too often");
        return attempt.queue(&state.db, Some(time)).await;
    }
    // Boxed, because the handlers' futures nest too deeply for the compiler to lay them out inside the worker's.
    let (result, calls) = github::counting_calls(Box::pin(super::run(job, state))).await;
    call_budget::spend(&mut *lock, timing, &key, calls).await?;
    let next = match result {
        // An admin has deleted what the job is about.
        Err(Error::Database(sqlx::Error::RowNotFound)) if !matches!(attempt.job, Job::Maintenance) => None,
        Ok(Next::Done) => None,
        Ok(Next::RunAgainAt(time)) => Some((Attempt::first(attempt.job), time)),
        Err(error) => after_failure(attempt, state, &error).await?,
    };
    lock.commit().await?;
    match next {
        Some((attempt, time)) => attempt.queue(&state.db, Some(time)).await,
        None => Ok(()),
    }
}

async fn after_failure(attempt: Attempt, state: &State, error: &Error) -> db::Result<Option<(Attempt, DateTime<Utc>)>> {
    let failures = attempt.failures + 1;
    let after_backoff = Utc::now() + backoff(state.settings.timing.first_retry, attempt.failures);
    let retry_at = match error {
        Error::GitHub(limit @ github::Error::RateLimited { until, .. }) => {
            state.share_rate_limit(limit).await;
            Some(*until)
        }
        // GitHub may not know a new token at once, and a wrong key or clock is fixed without any event.
        Error::GitHub(github::Error::Refused { status: 401, .. }) => Some(after_backoff),
        Error::GitHub(github::Error::PullNotFound) if failures < TRIES_TO_FIND_PULL => Some(after_backoff),
        Error::GitHub(error) if error.is_permanent() => None,
        _ => Some(after_backoff),
    };
    let retry_at = match attempt.job {
        Job::Maintenance => retry_at.or(Some(after_backoff)),
        _ => retry_at.filter(|_| failures < MOST_FAILURES),
    };
    tracing::warn!(job = attempt.job.key(), failures, will_retry = retry_at.is_some(), %error, "a job failed");

    if let (Job::Pull { id }, Error::GitHub(github::Error::TimedOut)) = (&attempt.job, error) {
        let time = Utc::now() + state.settings.timing.call_timeout * TIMEOUTS_TO_RECHECK;
        Attempt::first(Job::Recheck { pull_id: *id }).queue(&state.db, Some(time)).await?;
    }
    if let (Job::Pull { id }, Error::GitHub(github::Error::PullNotFound), None) = (&attempt.job, error, retry_at) {
        db::pulls::close_as_missing(&state.db, *id).await?;
    }
    let is_long = retry_at.is_some_and(|time| time > Utc::now() + Duration::from_secs(30));
    if let Job::Pull { id } = attempt.job
        && (retry_at.is_none() || is_long || failures > QUIET_FAILURES)
    {
        let cause =
            if let Error::GitHub(error) = error { error.to_string() } else { "kubeplan had an internal error".into() };
        let prospect = match retry_at {
            Some(_) => "kubeplan is trying again.",
            None => "kubeplan will try again after the next plan, push or re-run of the check.",
        };
        let said = format!("{}. {prospect}", cause.trim_end_matches('.'));
        db::pulls::set_sync_error(&state.db, id, Some(&said)).await?;
    }
    Ok(retry_at.map(|time| (Attempt { job: attempt.job, failures }, time)))
}

/// Spread out, so that jobs which failed together do not return together.
fn backoff(first: Duration, earlier_failures: u32) -> Duration {
    (first * (1 << earlier_failures.min(20))).min(LONGEST_WAIT).mul_f64(0.5 + fastrand::f64() / 2.0)
}

pub struct Workers {
    stop: watch::Sender<bool>,
    task: JoinHandle<()>,
    statuses: JoinHandle<()>,
}

impl Workers {
    /// Also migrates the queue's own schema.
    pub async fn start(state: Arc<State>) -> anyhow::Result<Self> {
        let (stop, stopped) = watch::channel(false);
        let mut first = Some(worker(&state, stopped.clone()).await.context("cannot set up the job queue")?);
        let statuses = tokio::spawn({
            let state = state.clone();
            async move { super::statuses::keep_updated(&state).await }
        });
        // A worker ends when the database goes away, and a new one takes over when it is back.
        let task = tokio::spawn(async move {
            while !*stopped.borrow() {
                let worker = match first.take() {
                    Some(worker) => Ok(worker),
                    None => worker(&state, stopped.clone()).await,
                };
                let ended = async { Ok::<_, anyhow::Error>(worker?.run().await?) };
                if let Err(error) = ended.await {
                    tracing::warn!(%error, "the job queue stopped, and will be started again");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        });
        Ok(Workers { stop, task, statuses })
    }

    /// Lets running jobs finish, for a few seconds.
    pub async fn stop(self) {
        self.stop.send_replace(true);
        self.statuses.abort();
        self.task.await.ok();
    }
}

async fn worker(state: &Arc<State>, mut stopped: watch::Receiver<bool>) -> anyhow::Result<Worker> {
    let options = WorkerOptions::default()
        .pg_pool(state.db.clone())
        .concurrency(CONCURRENCY)
        .poll_interval(POLL)
        .listen_os_shutdown_signals(false)
        .shutdown_signal(async move { drop(stopped.wait_for(|stopped| *stopped).await) })
        .shutdown_interrupted_job_retry_delay(Duration::ZERO)
        .heartbeat_interval(Duration::from_secs(3))
        .sweep_interval(Duration::from_secs(5))
        .sweep_threshold(Duration::from_secs(15))
        .recovery_delay(Duration::ZERO)
        .add_extension(state.clone())
        .define_job::<Attempt>();
    Ok(options.init().await?)
}

#[cfg(test)]
mod tests {
    use super::{Duration, LONGEST_WAIT, MOST_FAILURES, backoff};

    #[test]
    fn the_wait_has_a_cap() {
        for failures in 11..MOST_FAILURES {
            assert!((LONGEST_WAIT / 2..=LONGEST_WAIT).contains(&backoff(Duration::from_millis(250), failures)));
        }
    }
}
