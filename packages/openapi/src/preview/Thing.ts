// What an answer says of the thing that it describes.
import {
  canonicalJson,
  entriesOf,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  REDACTED,
} from "@countersign/core"
import { objectOf } from "../model/loose.ts"
import { snakeCase } from "../model/names.ts"

export type FieldPath = ReadonlyArray<string>

export const isSame = (a: Json | undefined, b: Json | undefined): boolean =>
  canonicalJson(a ?? null) === canonicalJson(b ?? null)

export const isScalar = (value: Json | undefined): value is string | number | boolean =>
  value !== undefined && typeof value !== "object"

export const holdsMask = (value: Json | undefined): boolean =>
  typeof value === "string"
    ? value.includes(REDACTED)
    : typeof value === "object" && value !== null && Object.values(value).some(holdsMask)

/** The scalar members whose names, in snake case, match. */
export const membersLike = (value: Json | undefined, names: RegExp): JsonObject =>
  Object.fromEntries(
    entriesOf(objectOf(value)).filter(([name, member]) => isScalar(member) && names.test(snakeCase(name))),
  )

const ID = /^(id|uid|uuid|guid)$/
const BIRTH = /^(created(_at|_on|_time|_date)?|creation_(timestamp|time|date)|create_time|date_created)$/
const ID_OR_NAME = new RegExp(`${ID.source}|^(name|title|key|slug|number)$`)
const WRAPPER = /^(data|result|item|value|response|payload|d)$/

/** The thing's own fields with those of its `metadata`, where Kubernetes and others keep its name. */
export const headOf = (thing: Json | undefined): JsonObject => ({
  ...objectOf(memberOf(thing, "metadata")),
  ...objectOf(thing),
})

export const idsOf = (thing: Json | undefined): JsonObject => {
  const own = membersLike(thing, ID)
  return Object.keys(own).length > 0 ? own : membersLike(memberOf(thing, "metadata"), ID)
}

export const birthOf = (thing: Json | undefined): JsonObject => membersLike(headOf(thing), BIRTH)

/** What differs for another thing under the same name. */
export const identityOf = (thing: Json | undefined): JsonObject => ({ ...idsOf(thing), ...birthOf(thing) })

export const hasIdentity = (thing: Json | undefined, identity: JsonObject): boolean => {
  const fields = { ...headOf(thing), ...identityOf(thing) }
  return entriesOf(identity).every(([name, value]) => isSame(memberOf(fields, name), value))
}

export const isNamed = (thing: Json | undefined): boolean =>
  Object.keys(membersLike(headOf(thing), ID_OR_NAME)).length > 0

/** The key under which an answer keeps the thing, as in `{data: …}` or `{ticket: …}`. */
export function wrapperOf(answer: Json | undefined): string | undefined {
  if (!isObject(answer) || isNamed(answer)) return undefined
  const members = entriesOf(answer)
  const wraps = ([key, member]: [string, Json]) =>
    isObject(member) && (WRAPPER.test(key) || (members.length === 1 && isNamed(member)))
  return members.find(wraps)?.[0]
}

export function thingIn(answer: Json | undefined): Json | undefined {
  const wrapper = wrapperOf(answer)
  return wrapper === undefined ? answer : memberOf(answer, wrapper)
}

const STATE =
  /^(state|status|phase|stage|merged|draft|archived|private|visibility|(is_)?(locked|enabled|active))$/

export function stateOf(thing: Json | undefined): JsonObject {
  const { status, attributes, head } = objectOf(thing)
  return {
    ...membersLike(status, /^(phase|state)$/),
    ...membersLike(attributes, STATE),
    ...membersLike(thing, STATE),
    // A pull request is approved as it stands.
    ...(isScalar(memberOf(head, "sha")) && { "head.sha": memberOf(head, "sha") }),
  }
}

const BOOKKEEPING =
  /^((last_?)?(updated|modified)(_(at|on|time|date))?|update_time|etag|(request|trace|correlation)_id|resource_version|generation|managed_fields)$/
const CLOCK =
  /(^|_)((updated|modified|edited|seen|accessed|used|synced|checked|pushed|generated|fetched)(_(at|on|time|date))?|(last|next)_\w*(at|time|date|login|run|active|activity)|heartbeat\w*|timestamp|now|server_time|uptime\w*|elapsed\w*|ago|expires_in|nonce)$/
const TALLY =
  /(^|_)((view|hit|visit|download|star|watcher|fork|follower|like|read|request|access)(s|s?_count)|counter|ticks?)$/

/** What the API changes with every write, or with every answer. */
export const isBookkeeping = (name: string): boolean => BOOKKEEPING.test(snakeCase(name))

/** A clock or a counter that moves by itself. A flag such as `checked` or `has_downloads` is neither. */
export function movesByItself(name: string, value: Json | undefined): boolean {
  if (isBookkeeping(name)) return true
  const plain = snakeCase(name)
  if (typeof value === "boolean" || (typeof value === "object" && value !== null)) return false
  if (BIRTH.test(plain) || /^(max|min)_/.test(plain)) return false
  return CLOCK.test(plain) || (typeof value === "number" && TALLY.test(plain))
}

const ownNameAt = ([first = "", second = ""]: ReadonlyArray<string | number>): string =>
  snakeCase(String(first === "metadata" ? second : first))

export const isIdentity = (steps: ReadonlyArray<string | number>): boolean =>
  ID.test(ownNameAt(steps)) || BIRTH.test(ownNameAt(steps))

/** A field that the API keeps when a request leaves it out. */
export const isApisOwn = (steps: ReadonlyArray<string | number>): boolean =>
  isIdentity(steps) ||
  isBookkeeping(ownNameAt(steps)) ||
  /^(self|self_link)$/.test(ownNameAt(steps)) ||
  steps[0] === "_links"

/** The value without the members that fail the test, at any depth, and without those that are empty. */
export function keeping(value: Json, keeps: (name: string, member: Json) => boolean): Json {
  if (isList(value)) return value.map((item) => keeping(item, keeps))
  if (!isObject(value)) return value
  const kept = entriesOf(value)
    .filter(([name, member]) => keeps(name, member))
    .map(([name, member]) => [name, keeping(member, keeps)] as const)
  return Object.fromEntries(
    kept.filter(([, member]) => typeof member !== "object" || Object.keys(member ?? {}).length > 0),
  )
}

/** The places of a value's scalars, lists and empty objects. */
export function leavesOf(value: Json | undefined, steps: FieldPath = []): Array<FieldPath> {
  const members = entriesOf(objectOf(value))
  if (members.length > 0) return members.flatMap(([key, member]) => leavesOf(member, [...steps, key]))
  return steps.length > 0 || !isObject(value) ? [steps] : []
}

const keysDownTo = (steps: ReadonlyArray<string | number>): Array<string> => [
  "[]",
  ...steps.map((_, at) => JSON.stringify(steps.slice(0, at + 1).map(String))),
]

/** Tells whether a place is one of these, or lies within or around one. */
export function overlapping(
  places: ReadonlyArray<FieldPath>,
): (steps: ReadonlyArray<string | number>) => boolean {
  const [exact, around] = [
    new Set(places.map((place) => JSON.stringify(place))),
    new Set(places.flatMap(keysDownTo)),
  ]
  return (steps) =>
    around.has(JSON.stringify(steps.map(String))) || keysDownTo(steps).some((key) => exact.has(key))
}
