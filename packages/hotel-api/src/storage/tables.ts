/** Each view has the shape of an API model, with the workspace and property that decide who may see it. */
export const statements = [
  `create table workspaces (id text primary key, name text not null)`,
  `create table credentials (
    id text primary key, kind text not null, name text not null, digest text not null unique,
    workspace_ids text[] not null, permissions text[] not null, property_ids text[],
    revoked boolean not null default false)`,
  `create table idempotent_answers (
    workspace_id text references workspaces, principal_id text, key text, fingerprint text not null,
    status integer not null, etag text, body text not null,
    primary key (workspace_id, principal_id, key))`,
  `create table properties (
    id text primary key, workspace_id text not null references workspaces, name text not null,
    time_zone text not null, currency text not null)`,
  `create table room_types (
    id text primary key, property_id text not null references properties, name text not null,
    max_guests integer not null)`,
  `create table rates (
    id text primary key, room_type_id text not null unique references room_types,
    nightly_minor integer not null, extra_guest_minor integer not null, min_nights integer not null)`,
  `create table units (
    id text primary key, room_type_id text not null references room_types, name text not null,
    housekeeping_status text not null, version integer not null default 1)`,
  `create table guests (
    id text primary key, workspace_id text not null references workspaces, name text not null,
    email text not null, version integer not null default 1)`,
  `create table reservations (
    id text primary key, property_id text not null references properties,
    guest_id text not null references guests, folio_id text not null unique,
    confirmation_code text not null unique)`,
  `create table reservation_rooms (
    id text primary key, reservation_id text not null references reservations,
    room_type_id text not null references room_types, unit_id text references units,
    arrival_date date not null, departure_date date not null check (departure_date > arrival_date),
    adults integer not null, children integer not null, status text not null default 'confirmed',
    total_minor bigint not null, version integer not null default 1)`,
  `create table payments (
    id text primary key, folio_id text not null references reservations (folio_id),
    amount_minor bigint not null check (amount_minor > 0), currency text not null, method text not null)`,
  `create unique index on reservation_rooms (unit_id) where status = 'checked_in'`,
  `create index on reservation_rooms (reservation_id)`,
  `create index on reservation_rooms (room_type_id, departure_date)`,
  `create index on payments (folio_id)`,

  `create view held_rooms as select * from reservation_rooms where status in ('confirmed', 'checked_in')`,
  `create view api_key_view as
    select *, workspace_ids[1] as workspace_id, null as property_id from credentials where kind = 'apiKey'`,
  `create view guest_view as select *, null as property_id from guests`,
  `create view property_view as select *, id as property_id from properties`,
  `create view room_type_view as
    select t.*, p.workspace_id, p.currency from room_types t join properties p on p.id = t.property_id`,
  `create view rate_view as
    select r.*, t.workspace_id, t.property_id, t.currency
    from rates r join room_type_view t on t.id = r.room_type_id`,
  `create view unit_view as
    select u.*, t.workspace_id, t.property_id,
      exists (select from reservation_rooms where unit_id = u.id and status = 'checked_in') as occupied
    from units u join room_type_view t on t.id = u.room_type_id`,
  `create view reservation_room_view as
    select room.*, p.workspace_id, p.currency, r.property_id, r.folio_id, r.confirmation_code,
      g.name as guest_name, u.name as unit_name
    from reservation_rooms room
    join reservations r on r.id = room.reservation_id
    join properties p on p.id = r.property_id
    join guests g on g.id = r.guest_id
    left join units u on u.id = room.unit_id`,
  `create view reservation_view as
    select r.*, g.workspace_id, to_jsonb(g) as guest, booked.rooms, g.version + booked.version as version
    from reservations r join guests g on g.id = r.guest_id,
    lateral (
      select jsonb_agg(room order by room.id) as rooms, sum(room.version) as version
      from reservation_room_view room where room.reservation_id = r.id) booked`,
  `create view folio_view as
    select r.folio_id as id, r.id as reservation_id, r.property_id, p.workspace_id, p.currency,
      charges_minor, paid_minor, charges_minor - paid_minor as balance_minor, paid.payments
    from reservations r join properties p on p.id = r.property_id,
    lateral (
      select coalesce(sum(total_minor), 0) as charges_minor
      from reservation_rooms where reservation_id = r.id and status <> 'cancelled') charged,
    lateral (
      select coalesce(sum(amount_minor), 0) as paid_minor,
        coalesce(jsonb_agg(payment order by payment.id), '[]') as payments
      from payments payment where payment.folio_id = r.folio_id) paid`,
]
