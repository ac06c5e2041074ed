// What an answer says of the thing that it describes.
import {
  asName,
  entriesOf,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keptWith,
  keysOf,
  memberOf,
  printJson,
  REDACTED,
  type Steps,
  WRAPPER,
} from "@countersign/core"
import { objectOf } from "../model/loose.ts"
import { snakeCase } from "../model/names.ts"

/** A value or an item that is absent counts as null, but a field that is absent differs from one that is null. */
export function isSame(a: Json = null, b: Json = null): boolean {
  if (a === b) return true
  if (isList(a) && isList(b)) return a.length === b.length && a.every((item, at) => isSame(item, b[at]))
  if (isObject(a) && isObject(b)) {
    const fieldsOf = (object: JsonObject) => keysOf(object).filter((key) => object[key] !== undefined)
    const fields = fieldsOf(a)
    const agrees = (key: string) => memberOf(b, key) !== undefined && isSame(a[key], b[key])
    return fields.length === fieldsOf(b).length && fields.every(agrees)
  }
  // 1e18 is stored as its digits, and so is read back as an exact number.
  return isScalar(a) && isScalar(b) && typeof a !== typeof b && printJson(a) === printJson(b)
}

export const isScalar = (value: Json | undefined): value is string | number | boolean =>
  value !== undefined && typeof value !== "object"

export function holdsMask(value: Json | undefined): boolean {
  if (isList(value)) return value.some(holdsMask)
  if (isObject(value)) return keysOf(value).some((key) => holdsMask(value[key]))
  return typeof value === "string" && value.includes(REDACTED)
}

export const snakeNameOf = (key: string): string => snakeCase(asName(key))

const scalarsOf = keptWith((object: JsonObject) =>
  keysOf(object)
    .filter((name) => isScalar(object[name]))
    .map((name) => ({ name, plain: snakeNameOf(name), value: object[name] })),
)

/** The scalar members whose names, in snake case, match. */
export function membersLike(object: Json | undefined, names: RegExp): JsonObject {
  const found = isObject(object) ? scalarsOf(object).filter(({ plain }) => names.test(plain)) : []
  return Object.fromEntries(found.map(({ name, value }) => [name, value]))
}

const ID = /^(id|uid|uuid|guid)$/
const BIRTH = /^(created(_at|_on|_time|_date)?|creation_(timestamp|time|date)|create_time|date_created)$/
const ID_OR_NAME = new RegExp(`${ID.source}|^(name|title|key|slug|number)$`)

/** A field of the thing or of its `metadata`, where Kubernetes and others keep its name. */
export const headMemberOf = (thing: Json | undefined, name: string): Json | undefined =>
  memberOf(thing, name) ?? memberOf(memberOf(thing, "metadata"), name)

const headMembersLike = (thing: Json | undefined, names: RegExp): JsonObject => ({
  ...membersLike(memberOf(thing, "metadata"), names),
  ...membersLike(thing, names),
})

export const idsOf = (thing: Json | undefined): JsonObject => {
  const own = membersLike(thing, ID)
  return Object.keys(own).length > 0 ? own : membersLike(memberOf(thing, "metadata"), ID)
}

export const birthOf = (thing: Json | undefined): JsonObject => headMembersLike(thing, BIRTH)

/** What differs for another thing under the same name. */
export const identityOf = (thing: Json | undefined): JsonObject => ({ ...idsOf(thing), ...birthOf(thing) })

export const hasIdentity = (thing: Json | undefined, identity: JsonObject): boolean => {
  const own = identityOf(thing)
  return entriesOf(identity).every(([name, value]) =>
    isSame(memberOf(own, name) ?? headMemberOf(thing, name), value),
  )
}

export const isNamed = (thing: Json | undefined): boolean =>
  Object.keys(headMembersLike(thing, ID_OR_NAME)).length > 0

/** The key under which an answer keeps the thing, as in `{data: …}` or `{ticket: …}`. */
export function wrapperOf(answer: Json | undefined): string | undefined {
  if (!isObject(answer) || isNamed(answer)) return undefined
  const keys = keysOf(answer)
  return keys.find(
    (key) => isObject(answer[key]) && (WRAPPER.test(key) || (keys.length === 1 && isNamed(answer[key]))),
  )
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
export const isBookkeeping = (name: string): boolean => BOOKKEEPING.test(snakeNameOf(name))

/** A clock or a counter that moves by itself. A flag such as `checked` or `has_downloads` is neither. */
export function movesByItself(name: string, value: Json | undefined): boolean {
  if (isBookkeeping(name)) return true
  const plain = snakeNameOf(name)
  if (typeof value === "boolean" || (typeof value === "object" && value !== null)) return false
  if (BIRTH.test(plain) || /^(max|min)_/.test(plain)) return false
  return CLOCK.test(plain) || (typeof value === "number" && TALLY.test(plain))
}

const ownNameAt = ([first = "", second = ""]: ReadonlyArray<string | number>): string =>
  snakeNameOf(String(first === "metadata" ? second : first))

export const isIdentity = (steps: ReadonlyArray<string | number>): boolean =>
  ID.test(ownNameAt(steps)) || BIRTH.test(ownNameAt(steps))

/** A field that the API keeps when a request leaves it out. */
export const isApisOwn = (steps: ReadonlyArray<string | number>): boolean =>
  isIdentity(steps) ||
  isBookkeeping(ownNameAt(steps)) ||
  /^(self|self_link)$/.test(ownNameAt(steps)) ||
  steps[0] === "_links"

const isEmpty = (value: Json): boolean =>
  isList(value) ? value.length === 0 : value === null || (isObject(value) && keysOf(value).length === 0)

/** The value without the members that fail the test, at any depth, and without those that are empty. */
export function* keeping(value: Json, keeps: (name: string, member: Json) => boolean): Steps<Json> {
  yield
  if (isList(value)) {
    const items: Array<Json> = []
    for (const item of value) items.push(yield* keeping(item, keeps))
    return items
  }
  if (!isObject(value)) return value
  const members: Array<[string, Json]> = []
  for (const name of keysOf(value)) {
    const member = value[name]
    const kept = member !== undefined && keeps(name, member) ? yield* keeping(member, keeps) : null
    if (!isEmpty(kept)) members.push([name, kept])
  }
  return Object.fromEntries(members)
}
