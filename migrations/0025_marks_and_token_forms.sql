-- A reader may mark an object in each plan, so that a mark on one push leaves those on the others alone.
alter table viewed_changes
    drop constraint viewed_changes_pkey,
    add primary key (pull_id, reader, stack, change_id, plan_id);

-- Names the dashboard's form that made the token, so that a form which is sent twice makes one.
alter table api_tokens add form_key uuid unique;
