-- A year in 20 repositories, of which the first has half of everything: 10,000 pull requests of three pushes and three
-- stacks, the last 300 still open, and 10,000 plans of the default branch. Each plan is a copy of a recorded one.

-- The foreign keys hold by construction, and checking them would take most of the time.
set session_replication_role = replica;

create temporary table recorded as select row_number() over (order by stack) - 1 as number, * from plans;

insert into repositories (owner, name, default_branch) select 'bench', 'r' || n, 'main' from generate_series(0, 19) n;

insert into pulls (repository_id, number, head_sha, state, title, author_login, head_branch, base_branch, created_at,
                   updated_at)
select (select id from repositories where name = 'r' || case when n % 2 = 0 then 0 else 1 + n % 19 end), n,
    md5(n || '/3') || '00000000', case when n > 9700 then 'open' when n % 10 = 4 then 'closed' else 'merged' end,
    'Change ' || n, 'author-' || n % 37, 'change-' || n, 'main', opened_at, opened_at + interval '30 minutes'
from generate_series(1, 10000) n, lateral (select now() - (10001 - n) * interval '52 minutes') _ (opened_at);

insert into pushes
select id, md5(number || '/' || push) || '00000000', created_at + push * interval '10 minutes'
from pulls, generate_series(1, 3) push;

-- The last push of a stack differs from the first two. `family` gives each recorded object 50 identities.
create temporary table wanted as
select (lpad(to_hex((extract(epoch from at) * 1000)::bigint), 12, '0') || left(md5(commit_sha || stack), 20))::uuid as id,
    abs(hashtext(seed)) % (select count(*) from recorded) as recording, abs(hashtext(stack || number)) % 50 as family, *
from (select repository_id, pull_id, null as branch, commit_sha, stack, pushed_at as at, number,
          concat(number, stack, commit_sha = head_sha) as seed
      from pulls join pushes on pull_id = id, unnest('{prod,staging,dev}'::text[]) stack
      union all
      select repository_id, null, 'main', md5(number::text) || '00000000', 'stack-' || number % 11, updated_at, number,
          number::text
      from pulls) _;

insert into plans (id, repository_id, pull_id, branch, commit_sha, stack, uploaded_by, digest, verdict, has_changes,
                   errored, partial, effects, envelope, created_at)
select w.id, w.repository_id, w.pull_id, w.branch, w.commit_sha, w.stack, uploaded_by, digest, verdict, has_changes,
    errored, partial, effects, envelope, at
from wanted w join recorded r on r.number = recording order by at;

create function pg_temp.renamed(id text, family integer) returns text immutable language sql
return left(md5(id || family::text), 12);

-- Made once for each family, so that the long texts are compressed once.
create temporary table recorded_changes as
select r.number as recording, family, position, pg_temp.renamed(c.id, family) as id, address, kind, namespace,
    name || '-' || family as name, effect, c.digest, hides, replace(body, c.id, pg_temp.renamed(c.id, family)) as body
from recorded r join changes c on c.plan_id = r.id, generate_series(0, 49) family;

insert into changes (plan_id, position, repository_id, id, address, kind, namespace, name, effect, digest, hides, body)
select w.id, position, repository_id, c.id, address, kind, namespace, name, effect, digest, hides, body
from wanted w join recorded_changes c using (recording, family) order by w.id, position;

insert into findings (plan_id, position, id, rule, severity, change_id, object, hides, body)
select w.id, position, f.id, rule, severity, pg_temp.renamed(change_id, family), object, hides,
    coalesce(replace(body, change_id, pg_temp.renamed(change_id, family)), body)
from wanted w join recorded r on r.number = recording join findings f on f.plan_id = r.id order by w.id, position;

insert into acknowledgements (pull_id, stack, finding_id, rule, headline, plan_id, reason, user_login, created_at)
select pull_id, stack, f.id, rule, 'A danger.', p.id, 'Agreed beforehand.', 'reviewer', p.created_at
from pulls join plans p on p.pull_id = pulls.id and commit_sha = head_sha join findings f on f.plan_id = p.id
where state = 'merged' and severity = 'danger' order by p.created_at;

-- Triggers are off for the copy.
insert into status_changes (pull_id) select id from pulls;
