-- Sessions, and the few values that replicas share.

create table sessions (
    token_digest bytea primary key,
    created_at timestamptz not null default now(),
    expires_at timestamptz not null
);

create table one_time_codes (
    code_digest bytea primary key,
    purpose text not null,
    expires_at timestamptz not null
);

create table shared_values (
    name text primary key,
    value bytea not null,
    updated_at timestamptz not null default now()
);
