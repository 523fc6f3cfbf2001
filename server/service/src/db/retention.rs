//! Deletes plans that are older than the retention period, and the rows that belonged to their commits.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;

/// Deletes up to `limit` plans from before `cutoff`, and says how many.
///
/// The plans of an open pull request's head stay, since its check rests on them. So does the latest of each stack on
/// a default branch, which shows its drift. So do the approved plans of a stack's latest merges until they are applied,
/// since `verify` needs them.
pub async fn delete_old_plans(db: impl PgExecutor<'_>, cutoff: DateTime<Utc>, limit: i64) -> Result<u64> {
    let query = sqlx::query_scalar(
        "with awaited as materialized (
             select plan_id from (
                 select plan_id, row_number() over (partition by repository_id, stack order by merged_at desc) as place
                 from unapplied_merges) ranked where place <= $3),
         deleted as (delete from plans where id in (
             select p.id from repositories r join plans p on p.repository_id = r.id and p.created_at < $1
             where not exists (
                     select from pulls where pulls.id = p.pull_id and state = 'open' and head_sha = p.commit_sha
                     and (r.installation_id is not null or updated_at >= $1))
               and not (p.branch is not null and p.branch = coalesce(r.default_branch, p.branch) and not exists (
                     select from plans later where later.repository_id = r.id and later.branch = p.branch
                     and later.stack = p.stack and (later.pushed_at, later.sequence) > (p.pushed_at, p.sequence)))
               and p.id not in (select plan_id from awaited)
             limit $2) returning repository_id),
         noted as (update repositories set had_plans = true where not had_plans and id in (select * from deleted))
         select count(*) from deleted",
    );
    query.bind(cutoff).bind(limit).bind(super::approvals::MOST_MERGES).fetch_one(db).await.map(i64::unsigned_abs)
}

/// Deletes what was kept for commits that have no plan any more and head no open pull request. A stack's failure on a
/// branch stays while it is newer than the stack's last plan.
pub async fn delete_old_commits(db: impl PgExecutor<'_>, cutoff: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query(
        "with pushed as (
             delete from pushes using pulls where pulls.id = pull_id and pushed_at < $1 and commit_sha <> head_sha
             and not exists (select from plans where plans.pull_id = pulls.id and plans.commit_sha = pushes.commit_sha)),
         listed as (
             delete from pull_files files using pulls where pulls.id = pull_id and files.head_sha <> pulls.head_sha
             and not exists (select from pushes where pull_id = pulls.id and commit_sha = files.head_sha)),
         failures as (
             select distinct repository_id, commit_sha from announcements join branch_pushes push
                 using (repository_id, commit_sha), unnest(failed) failed_stack
             where failed <> '{}' and push.pushed_at >= (
                 select max(pushed_at) from plans
                 where (repository_id, branch, stack) = (push.repository_id, push.branch, failed_stack))),
         moved as (
             delete from branch_pushes push where pushed_at < $1
             and (repository_id, commit_sha) not in (select * from failures)
             and not exists (select from plans where (repository_id, branch, commit_sha)
                                                   = (push.repository_id, push.branch, push.commit_sha))),
         ran as (
             delete from workflow_runs run where created_at < $1 and not exists (
                 select from pulls where pulls.repository_id = run.repository_id and head_sha = run.commit_sha
                 and exists (select from plans where pull_id = pulls.id)))
         delete from announcements said where created_at < $1
         and (repository_id, commit_sha) not in (select * from failures) and not exists (
             select from pulls where pulls.repository_id = said.repository_id and state = 'open'
             and head_sha = said.commit_sha)",
    );
    query.bind(cutoff).execute(db).await.map(drop)
}

/// Deletes the errors of old applies and the differences of old verifications, which quote values. Their results stay.
pub async fn delete_old_details(db: impl PgExecutor<'_>, cutoff: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query(
        "with verified as (update verifications set body = null where created_at < $1 and body is not null),
              applied as (update applies set errors = '{}' where created_at < $1 and errors <> '{}')
         update apply_results set errors = '[]' from applies
         where applies.id = apply_id and created_at < $1 and not succeeded and apply_results.errors <> '[]'",
    );
    query.bind(cutoff).execute(db).await.map(drop)
}

/// Deletes what only served the review of pull requests that have ended and have no plan left, and caches that are old.
///
/// A command stays for as long as GitHub may deliver its comment again. A check run stays for as long as GitHub shows it,
/// 400 days, so that its text can be taken back. A branch's configuration stays while its file is broken, because only the
/// stored copy then says what to hide.
pub async fn delete_old_working_data(db: impl PgExecutor<'_>, cutoff: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query(
        "with ended as materialized (
             select id, repository_id, number, updated_at from pulls
             where state <> 'open' and updated_at < $1 and not exists (select from plans where pull_id = pulls.id)),
         visited as (delete from visits where pull_id in (select id from ended)),
         viewed as (delete from viewed_changes where pull_id in (select id from ended)),
         listed as (delete from pull_files where pull_id in (select id from ended)),
         commanded as (
             delete from commands where pull_id in (select id from ended where updated_at < now() - interval '8 days')),
         queued as (
             delete from merge_groups g where destroyed and created_at < least($1, now() - interval '410 days')
             and not exists (select from plans where (repository_id, branch, commit_sha)
                                                   = (g.repository_id, g.head_branch, g.head_sha))
             returning repository_id, head_sha),
         checked as (
             delete from check_runs
             where (repository_id, subject) in (
                     select repository_id, 'pull/' || number from ended where updated_at < now() - interval '410 days')
                or subject = $2 and (repository_id, commit_sha) in (select * from queued)),
         tallied as (delete from day_tallies where date < ($1 at time zone 'UTC')::date)
         delete from configs c using repositories r
         where r.id = c.repository_id and c.branch <> r.default_branch and fetched_at < $1
           and content is not distinct from usable_content
           and not exists (select from pulls where repository_id = r.id and base_branch = c.branch
                           and id not in (select id from ended))
           and not exists (select from plans where repository_id = r.id and branch = c.branch)
           and not exists (select from merge_groups where repository_id = r.id and base_branch = c.branch and not destroyed)",
    );
    query.bind(cutoff).bind(super::check_runs::OF_MERGE_GROUP).execute(db).await.map(drop)
}
