-- What was read from GitHub, and what was written to it.

-- .github/kubeplan.yml, by branch.
create table configs (
    repository_id bigint not null references repositories on delete cascade,
    branch text not null,
    content bytea, -- null where the branch has no such file
    usable_content bytea, -- the last that had no mistake
    fetched_at timestamptz not null,
    primary key (repository_id, branch)
);

create table pull_files (
    pull_id bigint primary key references pulls on delete cascade,
    head_sha text not null,
    base_branch text not null,
    paths text[] not null,
    complete boolean not null, -- GitHub lists only so many
    config_error text -- what is wrong with the configuration that the pull request proposes
);

-- A null digest means that a write may or may not have happened.
create table comments (
    pull_id bigint primary key references pulls on delete cascade,
    github_id bigint not null,
    digest bytea,
    written_at timestamptz not null default clock_timestamp()
);

create table check_runs (
    repository_id bigint not null references repositories on delete cascade,
    commit_sha text not null,
    subject text not null, -- the run's external_id
    github_id bigint,
    conclusion text,
    digest bytea,
    rerun boolean not null default false,
    primary key (repository_id, commit_sha, subject)
);

create table merge_groups (
    id bigint generated always as identity primary key,
    repository_id bigint not null references repositories on delete cascade,
    head_sha text not null,
    head_branch text not null,
    base_branch text not null,
    pull_number integer,
    destroyed boolean not null,
    created_at timestamptz not null default now(),
    unique (repository_id, head_sha)
);

create table deliveries (
    guid text primary key,
    event text, -- JSON: the little that is needed of it; null once handled
    received_at timestamptz not null default now()
);
create index deliveries_by_time on deliveries (received_at);

-- Each /kubeplan line of a comment, so that repeats and late arrivals change nothing.
create table commands (
    pull_id bigint not null references pulls on delete cascade,
    comment_id bigint not null,
    line integer not null,
    user_login text not null,
    head_sha text not null,
    finding text, -- stack:id
    refusal text,
    primary key (pull_id, comment_id, line)
);
