/** The statements of each format, in order. To change the schema add a list at the end, and edit none. */
export const MIGRATIONS: ReadonlyArray<ReadonlyArray<string>> = [
  [
    `create table countersign_confirmations (
      id text primary key,
      sequence bigint generated always as identity,
      binding text not null,
      caller text not null,
      tool text not null,
      digest text not null,
      intent text not null,
      level text not null,
      approver text,
      state text not null check (state in ('declined', 'dispatched', 'succeeded', 'failed', 'unknown')),
      status integer,
      request_id text,
      expires_at timestamptz not null,
      claimed_at timestamptz not null,
      deadline timestamptz not null,
      blocks_until timestamptz not null,
      holds_intent boolean not null
    )`,
    // The primary key lets a challenge be won once, and this index lets one entry at a time hold an intent.
    `create unique index countersign_confirmations_holder on countersign_confirmations (intent)
      where holds_intent`,
    `create index countersign_confirmations_unsettled on countersign_confirmations (intent, sequence)
      where state in ('dispatched', 'unknown')`,
    `create index countersign_confirmations_succeeded on countersign_confirmations (intent, sequence)
      where state = 'succeeded'`,
    `create index countersign_confirmations_by_caller on countersign_confirmations (binding, claimed_at)`,
    `create index countersign_confirmations_by_time on countersign_confirmations (claimed_at)`,
    // An undecided approval holds one of its caller's numbered places, which bounds how many there are.
    `create table countersign_approvals (
      id text primary key,
      binding text not null,
      place integer,
      expires_at timestamptz not null,
      content text,
      decision text,
      unique (binding, place)
    )`,
    `create index countersign_approvals_by_expiry on countersign_approvals (expires_at)`,
  ],
  // No row is rewritten but the few that hold an intent, so this is quick on a ledger of any size.
  [
    `alter table countersign_confirmations
      add column upstream text,
      add column plan text,
      add column steps integer,
      add column details text,
      add column stopped_at timestamptz,
      add column resolved_by text,
      add column resolved_at timestamptz,
      add column turn integer,
      add column attempt text,
      alter column level drop not null,
      alter column holds_intent set default false,
      drop constraint countersign_confirmations_state_check,
      add constraint countersign_confirmations_state_check
        check (state in ('declined', 'not_sent', 'dispatched', 'succeeded', 'failed', 'unknown')) not valid`,
    `update countersign_confirmations set turn = 1 where holds_intent`,
    // Of the claims that saw the same last turn of an intent, this lets one win.
    `create unique index countersign_confirmations_turns on countersign_confirmations (intent, turn)
      where turn is not null`,
    `create index countersign_confirmations_by_plan on countersign_confirmations (plan) where plan is not null`,
    `create table countersign_records (
      id text primary key,
      binding text,
      expires_at timestamptz not null,
      content text not null
    )`,
    `create index countersign_records_by_owner on countersign_records (binding, expires_at)
      where binding is not null`,
    `create index countersign_records_by_expiry on countersign_records (expires_at)`,
  ],
]
