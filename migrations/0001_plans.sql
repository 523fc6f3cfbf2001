-- Repositories, pull requests and the Reports of their plans.

create table installations (
    id bigint primary key, -- GitHub's
    suspended boolean not null default false,
    paused_until timestamptz -- by a rate limit
);

create table repositories (
    id bigint generated always as identity primary key,
    github_id bigint unique,
    owner text not null,
    name text not null,
    holds_name boolean not null default true, -- false once deleted, or once another has its name
    private boolean not null default true,
    default_branch text,
    installation_id bigint references installations on delete set null,
    checked_at timestamptz, -- when GitHub was last asked about it
    created_at timestamptz not null default now()
);
create unique index repositories_by_name on repositories (lower(owner), lower(name)) where holds_name;
create index repositories_by_installation on repositories (installation_id);

create table pulls (
    id bigint generated always as identity primary key,
    repository_id bigint not null references repositories on delete cascade,
    number integer not null,
    head_sha text not null,
    state text not null default 'open' check (state in ('open', 'closed', 'merged')),
    draft boolean not null default false,
    title text,
    author_id bigint,
    author_login text,
    head_branch text, -- null for a fork: its branch is none of this repository's
    base_branch text,
    described_at timestamptz, -- null until GitHub has described it
    sync_error text, -- why the comment or the check is behind
    created_at timestamptz not null default now(),
    updated_at timestamptz not null default now(),
    unique (repository_id, number)
);
create index pulls_open on pulls (repository_id, head_sha) where state = 'open';

create table pushes (
    pull_id bigint not null references pulls on delete cascade,
    commit_sha text not null,
    pushed_at timestamptz not null,
    primary key (pull_id, commit_sha)
);

-- JSON from a Report is kept as text: jsonb refuses NUL, reorders keys and rewrites numbers.
-- The plain text columns beside it are for searching, and have U+FFFD for NUL.
create table plans (
    id uuid primary key,
    sequence bigint generated always as identity,
    repository_id bigint not null references repositories on delete cascade,
    pull_id bigint references pulls on delete cascade,
    branch text,
    claimed_branch text, -- uploaded from this branch, which GitHub has yet to confirm as the pull request's
    commit_sha text not null,
    stack text not null,
    uploaded_by text not null,
    digest bytea not null, -- of the Report, never of the plan
    verdict text not null, -- before a team's severities and ignores
    has_changes boolean not null,
    errored boolean not null,
    partial boolean not null,
    effects jsonb not null, -- how many changes have each effect
    envelope text not null, -- the Report without its changes and findings
    created_at timestamptz not null default clock_timestamp(),
    check ((pull_id is null) <> (branch is null))
);
create index plans_by_pull on plans (pull_id, commit_sha, stack, sequence desc) where pull_id is not null;
create index plans_by_branch on plans (repository_id, branch, stack, sequence desc) where branch is not null;
create index plans_by_time on plans (repository_id, created_at);

create table changes (
    plan_id uuid not null references plans on delete cascade,
    position integer not null,
    repository_id bigint not null,
    id text not null, -- the same for the same object in every plan
    address text not null,
    kind text,
    namespace text,
    name text,
    effect text not null,
    digest bytea not null, -- of the effect and the diff as shown
    hides boolean not null, -- something changes that the digest cannot see
    body text not null,
    primary key (plan_id, position)
);
create index changes_by_object on changes (repository_id, id);

create table findings (
    plan_id uuid not null references plans on delete cascade,
    position integer not null,
    id text not null,
    rule text not null,
    severity text not null, -- before a team's severities and ignores
    change_id text,
    object text, -- JSON: the identity of its change's object
    hides boolean not null, -- as for its change
    body text not null,
    primary key (plan_id, position)
);

-- What CI said about a commit. The scope is whom it may speak for: 'pull/7', 'branch/main', or '' for all.
create table announcements (
    repository_id bigint not null references repositories on delete cascade,
    commit_sha text not null,
    scope text not null,
    expected text[] not null,
    failed text[] not null,
    created_at timestamptz not null default now(),
    primary key (repository_id, commit_sha, scope)
);

create table acknowledgements (
    id bigint generated always as identity primary key,
    pull_id bigint not null references pulls on delete cascade,
    stack text not null,
    finding_id text not null,
    rule text not null,
    headline text not null,
    plan_id uuid references plans on delete set null,
    reason text not null,
    user_id bigint, -- GitHub's; null for the admin token
    user_login text not null,
    created_at timestamptz not null default clock_timestamp(),
    withdrawn_by text,
    withdrawn_at timestamptz
);
create index acknowledgements_by_pull on acknowledgements (pull_id);
create index acknowledgements_by_plan on acknowledgements (plan_id);
