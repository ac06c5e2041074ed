/** The statements of each format, in order. To change the schema add a text at the end, and edit none. */
export const MIGRATIONS: ReadonlyArray<string> = [
  // Format 1 was PostgreSQL's alone.
  "",
  `create table countersign_confirmations (
    sequence integer primary key,
    id text not null unique,
    binding text not null,
    caller text not null,
    tool text not null,
    digest text not null,
    intent text not null,
    level text,
    approver text,
    upstream text,
    plan text,
    steps integer,
    details text,
    state text not null,
    status integer,
    request_id text,
    expires_at integer not null,
    claimed_at integer not null,
    deadline integer not null,
    blocks_until integer not null,
    stopped_at integer,
    resolved_by text,
    resolved_at integer,
    turn integer,
    attempt text
  );
  create unique index countersign_confirmations_turns on countersign_confirmations (intent, turn)
    where turn is not null;
  create index countersign_confirmations_unsettled on countersign_confirmations (intent, sequence)
    where state in ('dispatched', 'unknown');
  create index countersign_confirmations_succeeded on countersign_confirmations (intent, sequence)
    where state = 'succeeded';
  create index countersign_confirmations_by_caller on countersign_confirmations (binding, claimed_at);
  create index countersign_confirmations_by_time on countersign_confirmations (claimed_at);
  create index countersign_confirmations_by_plan on countersign_confirmations (plan, claimed_at)
    where plan is not null;
  create table countersign_approvals (
    id text primary key,
    binding text not null,
    place integer,
    expires_at integer not null,
    content text,
    decision text,
    unique (binding, place)
  );
  create table countersign_records (
    id text primary key,
    binding text,
    expires_at integer not null,
    content text not null
  );
  create index countersign_records_by_owner on countersign_records (binding, expires_at)
      where binding is not null;
  create index countersign_records_by_expiry on countersign_records (expires_at);`,
]
