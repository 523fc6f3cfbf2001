-- History goes by the order of pushes, and not by the order of uploads.

-- A pull request's pushes are in the order of (place, commit_sha). Its head is the last, whenever that was pushed.
create view ordered_pushes as
select pull_id, commit_sha, pushed_at, case when commit_sha = head_sha then 'infinity' else pushed_at end as place
from pushes join pulls on pulls.id = pull_id;

-- When each commit became its branch's head: as GitHub says, or else its commit date, or else when CI first named it.
create table branch_pushes (
    repository_id bigint not null references repositories on delete cascade,
    branch text not null,
    commit_sha text not null,
    pushed_at timestamptz not null,
    primary key (repository_id, branch, commit_sha)
);
create index branch_pushes_in_order on branch_pushes (repository_id, branch, pushed_at desc);
create index branch_pushes_by_commit on branch_pushes (repository_id, commit_sha);

insert into branch_pushes
select repository_id, branch, commit_sha, min(created_at)
from (select repository_id, branch, commit_sha, created_at from plans where branch is not null
      union all
      select repository_id, substr(scope, length('branch/') + 1), commit_sha, created_at from announcements
      where scope like 'branch/%') named
group by repository_id, branch, commit_sha;

alter table plans
    add pushed_at timestamptz, -- only read for a branch's plan: a copy of its push's, so that an index has their order
    add repeated_at timestamptz; -- when CI last sent the same plan again
alter table plans alter pushed_at set default clock_timestamp();
update plans set pushed_at = push.pushed_at from branch_pushes push
where (push.repository_id, push.branch, push.commit_sha) = (plans.repository_id, plans.branch, plans.commit_sha);
update plans set pushed_at = created_at where claimed_branch is not null;
drop index plans_by_branch;
create index plans_by_branch on plans (repository_id, branch, stack, pushed_at desc, sequence desc)
where branch is not null;

create index announcements_of_failures on announcements (repository_id) where failed <> '{}';

-- The files say which stacks a push needed, so those of earlier pushes are kept too.
alter table pull_files drop constraint pull_files_pkey, add primary key (pull_id, head_sha);

-- It was closed because CI sent nothing for too long, so any word from CI opens it again.
alter table pulls add is_aged_out boolean not null default false;

create index objects_by_title on objects using hash (title);

-- Caches of what these rules decide.
delete from standings;
delete from day_tallies;
