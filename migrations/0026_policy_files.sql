-- The files that a branch's configuration lists under `policies`, as they were last fetched from GitHub.
create table policy_files (
    repository_id bigint not null,
    branch text not null,
    path text not null,
    blob_id text not null, -- empty for a file that is listed by itself, and so is always fetched
    content bytea not null,
    primary key (repository_id, branch, path),
    foreign key (repository_id, branch) references configs on delete cascade
);
