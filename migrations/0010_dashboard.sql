-- People who sign in, what they have read, and what makes history quick to ask.

-- A session of the admin's has only credentials: a digest of the cookie and the admin token.
-- The three lists hold GitHub's ids of repositories.
alter table sessions
    add user_id bigint, -- GitHub's
    add login text,
    add credentials bytea, -- the user's tokens, encrypted under the cookie, which is not stored
    add readable bigint[],
    add writable bigint[],
    add administered bigint[],
    add checked_at timestamptz;
create index sessions_by_user on sessions (user_id);

-- A reader is a user's GitHub id, or 0 for the admin.
create table visits (
    pull_id bigint not null references pulls on delete cascade,
    reader bigint not null,
    commit_sha text not null,
    previous_sha text,
    primary key (pull_id, reader)
);

create table viewed_changes (
    pull_id bigint not null references pulls on delete cascade,
    reader bigint not null,
    stack text not null,
    change_id text not null,
    digest bytea not null,
    plan_id uuid not null,
    primary key (pull_id, reader, stack, change_id)
);

-- A cache of each pull request's review in brief. It holds while the stamp of its inputs is the same.
create table standings (
    pull_id bigint primary key references pulls on delete cascade,
    stamp text not null,
    body text not null
);

-- A cache of what each day's new findings add up to, which holds in the same way.
create table day_tallies (
    repository_id bigint not null references repositories on delete cascade,
    date date not null,
    stamp text not null,
    body text not null,
    primary key (repository_id, date)
);

-- Each object as it was last planned. A search brings it up to date, so that uploads do not contend for its rows.
create table objects (
    repository_id bigint not null,
    id text not null,
    plan_id uuid not null references plans on delete cascade,
    planned_at timestamptz not null,
    title text not null, -- in lower case, to search in
    primary key (repository_id, id)
);
create index objects_by_plan on objects (plan_id);

-- A plan's id grows with time, so this also reads an object's history from its end.
drop index changes_by_object;
create index changes_by_object on changes (repository_id, id, plan_id);
create index pulls_by_update on pulls (repository_id, updated_at desc);
create index pulls_by_state on pulls (state, updated_at desc);
