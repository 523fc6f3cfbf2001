-- What each plan's review looked at beside the plan: the `sources` of its Report.
alter table plans add column sources jsonb not null default '{}';
