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
]
