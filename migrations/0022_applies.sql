-- What was approved, and what became of it after the merge.

alter table pulls
    add merged_at timestamptz, -- null for one that was merged before this migration, until GitHub describes it again
    add merge_commit_sha text,
    add merged_by text;
create index pulls_by_merge on pulls (repository_id, merged_at desc) where merged_at is not null;

-- A digest of the fingerprints of a change's hidden values. It is null where the plan has no fingerprints.
alter table findings add hidden_values text;
alter table acknowledgements add hidden_values text;

-- Each time that a pull request's check passed. Retention deletes no approval.
create table approvals (
    id bigint generated always as identity primary key,
    pull_id bigint not null references pulls on delete cascade,
    commit_sha text not null,
    plan_ids uuid[] not null, -- no foreign key, because the approval outlives the plans
    record text not null, -- JSON: each stack's changes by name, and who acknowledged which finding
    reviewers text[], -- who approved the pull request on GitHub; null until it is merged
    passed_at timestamptz not null default clock_timestamp(),
    lapsed_at timestamptz -- by a push, a new plan or a withdrawn acknowledgement
);
create unique index approvals_current on approvals (pull_id) where lapsed_at is null;
create index approvals_by_pull on approvals (pull_id);

create table verifications (
    id bigint generated always as identity primary key,
    repository_id bigint not null references repositories on delete cascade,
    pull_id bigint references pulls on delete cascade,
    commit_sha text not null,
    stack text not null,
    result text not null,
    body text, -- JSON: the differences, which quote values; null once they are deleted
    sent_by text not null,
    created_at timestamptz not null default clock_timestamp()
);
create index verifications_by_pull on verifications (pull_id, stack, id desc);
create index verifications_by_time on verifications (repository_id, created_at);

create table applies (
    id bigint generated always as identity primary key,
    repository_id bigint not null references repositories on delete cascade,
    commit_sha text not null,
    branch text,
    stack text not null,
    succeeded boolean not null,
    errors text[] not null, -- those of no resource; emptied by retention and deletion, as are the results' errors
    digest bytea not null, -- of the masked result, to recognise a retry of the request
    covers_until timestamptz not null, -- the commit holds every merge up to this time
    sent_by text not null,
    created_at timestamptz not null default clock_timestamp()
);
create index applies_by_stack on applies (repository_id, stack, covers_until desc);

-- The pull requests whose changes an apply carried out: the commit's own, and earlier ones that were still waiting.
create table apply_pulls (
    pull_id bigint not null references pulls on delete cascade,
    apply_id bigint not null references applies on delete cascade,
    primary key (pull_id, apply_id)
);
create index apply_pulls_by_apply on apply_pulls (apply_id);

create table apply_results (
    apply_id bigint not null references applies on delete cascade,
    position integer not null,
    address text not null,
    status text not null,
    actions jsonb not null,
    completed jsonb not null,
    errors jsonb not null,
    predicted text, -- null where no review had the resource
    predicted_in bigint references pulls on delete set null,
    primary key (apply_id, position)
);
create index apply_results_by_pull on apply_results (predicted_in) where predicted_in is not null;

-- Each stack that a merged pull request was approved to change, where no apply of that stack has succeeded since.
create view unapplied_merges as
select pulls.repository_id, pulls.id as pull_id, pulls.merged_at, plans.id as plan_id, plans.stack
from pulls
join approvals on approvals.pull_id = pulls.id and lapsed_at is null
join plans on plans.id = any(plan_ids) and plans.has_changes
where pulls.merged_at is not null
  and not exists (
      select from applies where applies.repository_id = pulls.repository_id and applies.stack = plans.stack and succeeded
      and covers_until >= pulls.merged_at and coalesce(applies.branch = pulls.base_branch, true))
  and not exists (
      select from apply_pulls join applies on applies.id = apply_id
      where apply_pulls.pull_id = pulls.id and applies.stack = plans.stack and succeeded);
