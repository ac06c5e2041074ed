// Everything that we had to assume about GuestCraft's API, under the names that our reference API uses.
import { InvalidSettings } from "@countersign/library"
import * as z from "zod"

export const OPERATIONS = [
  "properties.list",
  "availability.search",
  "quotes.create",
  "reservations.list",
  "reservationRooms.list",
  "reservationRooms.get",
  "reservationRooms.update",
  "units.list",
  "units.get",
  "folios.get",
] as const

/** What we send, in a path, a query or a body. */
export const PARAMETERS = [
  "id",
  "cursor",
  "q",
  "status",
  "property_id",
  "room_type_id",
  "unit_id",
  "arrival_date",
  "departure_date",
  "adults",
  "children",
] as const

/** The statuses of a booked room, and of a unit. */
export const VALUES = ["confirmed", "checked_in", "clean", "dirty", "out_of_order"] as const

const [text, whole] = [z.string(), z.int()]

/** What we read of each answer. */
export const ANSWERS = {
  page: z.object({ data: z.array(z.unknown()), next_cursor: text.nullish() }),
  property: z.object({ id: text, name: text, time_zone: text }),
  availability: z.object({ room_type_id: text, name: text, available_units: whole }),
  quote: z.object({ currency: text, total_minor: whole }),
  room: z.object({
    id: text,
    confirmation_code: text,
    guest_name: text,
    arrival_date: text,
    departure_date: text,
    unit_id: text.nullable(),
    unit_name: text.nullable(),
    folio_id: text,
  }),
  change: z.object({
    before: z.record(text, z.json()),
    after: z.record(text, z.json()),
    currency: text,
    price_difference_minor: whole,
  }),
  unit: z.object({
    id: text,
    property_id: text,
    name: text,
    occupied: z.boolean(),
    housekeeping_status: text,
  }),
  folio: z.object({ currency: text, balance_minor: whole }),
}

export type Operation = (typeof OPERATIONS)[number]
export type Parameter = (typeof PARAMETERS)[number]
export type Value = (typeof VALUES)[number]
export type AnswerKind = keyof typeof ANSWERS
export type Answer<Kind extends AnswerKind> = z.output<(typeof ANSWERS)[Kind]>
export type Field = { [Kind in AnswerKind]: `${Kind}.${keyof Answer<Kind> & string}` }[AnswerKind]

export const FIELDS: ReadonlyArray<string> = Object.entries(ANSWERS).flatMap(([kind, { shape }]) =>
  Object.keys(shape).map((name) => `${kind}.${name}`),
)

type Renamed<Ours extends string> = { readonly [Name in Ours]?: string }

/** The instance's own name for each of ours that differs. */
export interface Assumptions {
  /** The instance's own operation ids. */
  readonly operations?: Renamed<Operation>
  /** The instance's own parameter names. */
  readonly parameters?: Renamed<Parameter>
  /** A field may be a dotted path, such as `guest.name`. */
  readonly fields?: Renamed<Field>
  /** The instance's own words for states, such as `dirty`. */
  readonly values?: Renamed<Value>
}

const renamed = (ours: ReadonlyArray<string>) =>
  z
    .strictObject(Object.fromEntries(ours.map((name) => [name, text.min(1).optional()])), {
      error: (issue) =>
        issue.code === "unrecognized_keys"
          ? `${issue.keys.join(", ")} is not among the names that we assume: ${ours.join(", ")}`
          : undefined,
    })
    .optional()

/** Throws `InvalidSettings`, since a misspelt override would silently do nothing. */
export function checkAssumptions(given: unknown): asserts given is Assumptions {
  const { error } = z
    .strictObject({
      operations: renamed(OPERATIONS),
      parameters: renamed(PARAMETERS),
      fields: renamed(FIELDS),
      values: renamed(VALUES),
    })
    .safeParse(given)
  if (error)
    throw new InvalidSettings({ message: `The assumptions cannot be used.\n${z.prettifyError(error)}` })
}
