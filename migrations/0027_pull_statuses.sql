-- Each pull request's review in brief, for the inbox to rank. A pull request for which CI has sent nothing has no row.
drop table standings;
create table pull_statuses (
    pull_id bigint primary key references pulls on delete cascade,
    attention smallint not null, -- the lowest is the most pressing
    verdicts text[] not null, -- the filters that it passes
    body text not null -- JSON
);

-- One row for each write that may have changed a pull request's status. Rows are only added and deleted, and have no
-- foreign key, so that adding one never waits for a lock. A migration that changes how a status is made must add a row
-- for every pull request.
create table status_changes (
    id bigint generated always as identity primary key,
    pull_id bigint not null
);
insert into status_changes (pull_id) select id from pulls;

create index pulls_by_head on pulls (repository_id, head_sha);

create function note_status_change() returns trigger language plpgsql as $$
begin
    case tg_table_name
    when 'pulls' then
        insert into status_changes (pull_id) values (new.id);
    when 'plans', 'acknowledgements', 'pull_files' then
        insert into status_changes (pull_id)
        select coalesce(new.pull_id, old.pull_id) where coalesce(new.pull_id, old.pull_id) is not null;
    when 'announcements', 'workflow_runs' then
        insert into status_changes (pull_id) select id from pulls
        where repository_id = coalesce(new.repository_id, old.repository_id)
          and head_sha = coalesce(new.commit_sha, old.commit_sha);
    when 'configs' then
        insert into status_changes (pull_id) select p.id from pulls p join repositories r on r.id = p.repository_id
        where r.id = coalesce(new.repository_id, old.repository_id)
          and coalesce(p.base_branch, r.default_branch) = coalesce(new.branch, old.branch);
    when 'repositories' then
        insert into status_changes (pull_id) select id from pulls where repository_id = new.id;
    end case;
    return null;
end $$;

create trigger status after insert or update or delete on plans for each row execute function note_status_change();
create trigger status after insert or update or delete on acknowledgements for each row execute function note_status_change();
create trigger status after insert or update or delete on pull_files for each row execute function note_status_change();
create trigger status after insert or update or delete on announcements for each row execute function note_status_change();
create trigger status after insert or update or delete on workflow_runs for each row execute function note_status_change();
create trigger status after insert or delete on configs for each row execute function note_status_change();
create trigger status_on_insert after insert on pulls for each row execute function note_status_change();

-- These rows are often written again with nothing new.
create trigger status_on_update after update on configs for each row
when ((old.content, old.usable_content, old.is_misnamed) is distinct from (new.content, new.usable_content, new.is_misnamed))
execute function note_status_change();
create trigger status_on_update after update on pulls for each row
when ((old.head_sha, old.state, old.base_branch, old.retargeted_at, old.head_branch, old.author_id)
      is distinct from (new.head_sha, new.state, new.base_branch, new.retargeted_at, new.head_branch, new.author_id))
execute function note_status_change();
create trigger status_on_update after update on repositories for each row
when ((old.default_branch, old.installation_id) is distinct from (new.default_branch, new.installation_id))
execute function note_status_change();
