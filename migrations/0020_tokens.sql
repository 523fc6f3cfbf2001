-- API tokens. One has either a secret, kept as its digest, or an OIDC issuer whose signed tokens stand in for a secret.

create table api_tokens (
    id uuid primary key,
    name text not null,
    scopes text[] not null,
    secret_digest bytea unique,
    issuer text,
    claims jsonb, -- what the issuer's token must say
    created_by text not null,
    created_at timestamptz not null default now(),
    expires_at timestamptz,
    last_used_at timestamptz,
    check ((secret_digest is null) <> (issuer is null)),
    check ((issuer is null) = (claims is null))
);
create index api_tokens_by_issuer on api_tokens (issuer) where issuer is not null;

-- By id, so that a token follows a rename and is no good for the next holder of a name.
create table api_token_repositories (
    token_id uuid not null references api_tokens on delete cascade,
    repository_id bigint not null references repositories on delete cascade,
    primary key (token_id, repository_id)
);
create index api_token_repositories_by_repository on api_token_repositories (repository_id);
