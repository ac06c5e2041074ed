// What a write would act on, from the API's own reads.
import {
  asChanges,
  type CallContext,
  type Change,
  differences,
  entriesOf,
  type Findings,
  inRotation,
  inSlices,
  isObject,
  isTooLargeToCompare,
  type Json,
  keysOf,
  memberOf,
  sampleOf,
  type Steps,
  TOO_LARGE,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf, textOf } from "../model/loose.ts"
import { mayPage } from "../model/paging/controls.ts"
import type { Write } from "../tool/write.ts"
import { editOf } from "./Edit.ts"
import { factsOfDeleted, factsOfEdit, factsOfThing, membersDigest } from "./facts.ts"
import {
  aboutOf,
  actionOf,
  nameOf,
  namesNote,
  qualifiedName,
  targetBelow,
  targetOf,
  targetOfMany,
  targetOfNew,
} from "./naming.ts"
import { outcomeOf, readsValues } from "./outcome.ts"
import { itemsIn, type Place } from "./Place.ts"
import { read, type Reading } from "./read.ts"
import { type Address, isItem, pathValuesOf, shapeOf } from "./routes.ts"
import { isKubernetes, mediaTypeOf } from "./schemas.ts"
import { idsOf, membersLike, thingIn } from "./Thing.ts"

/** Of a collection that is to be deleted. */
const MOST_PAGES = 10
const MOST_ITEMS_SEALED = 100_000

/** Reads what the findings rest on. */
export type ReadTarget = (address: Address) => Effect.Effect<Reading>

const unread = ({ problem }: Reading): Array<string> => [`Could not read what is there now: ${problem}`]

const NOT_COMPARED = "Too large to compare: no change is shown"

const thingOf = ({ value, sample }: Reading): Json | undefined => thingIn(value ?? sample)

/** Of a target that is too large, only its scalars are known. */
function ofSample(sample: Json): Findings {
  const thing = thingIn(sample)
  return {
    about: aboutOf(qualifiedName(thing) ? thing : membersLike(thing, /./)),
    facts: { ...factsOfThing(thing), ...TOO_LARGE },
    warnings: [`${NOT_COMPARED}, and only the target's identity and state are checked again.`],
    isUncompared: true,
  }
}

/** A long value loses its end, and what a thing embeds says less about it than its own fields do. */
function ownFieldsFirst(value: Json | undefined): Json | undefined {
  if (!isObject(value)) return value
  const [keys, embeds] = [keysOf(value), (key: string) => typeof value[key] === "object"]
  const ordered = [...keys.filter((key) => !embeds(key)), ...keys.filter(embeds)]
  return Object.fromEntries(ordered.map((key) => [key, value[key]]))
}

/** A query can change what a write does as much as its body can. What the read took too only says where it is. */
export const queryChanges = ({ args }: Write, read: Address | undefined): Array<Change> =>
  entriesOf(objectOf(args.query))
    .filter(([name]) => memberOf(read?.args.query, name) === undefined)
    .map(([name, after]) => ({ field: `?${name}`, after }))

function etagIn({ request }: Write, { reply }: Reading): string | undefined {
  const etag = textOf(reply?.facts?.etag)
  return request.takesIfMatch && !request.headers["if-match"] && /^"[!#-~]{0,300}"$/.test(etag)
    ? etag
    : undefined
}

function nameBelow(write: Write, parent: Address | undefined, thing: Json | undefined): string {
  const values = pathValuesOf(write)
  if (!parent || thing === undefined) return values.join("/")
  const above = values.slice(0, pathValuesOf(parent).length)
  return targetBelow(targetOf(thing, above), values.slice(above.length))
}

/** For a part that has no name of its own, such as a repository's topics. */
const nameByParent = (context: CallContext, write: Write, { parent }: Place): Effect.Effect<string> =>
  Effect.map(parent ? read(context, parent) : Effect.succeed<Reading>({}), (reading) =>
    nameBelow(write, parent, thingOf(reading)),
  )

/** The fields of a new thing, where one is text that only a diff makes readable. */
function* newText(write: Write): Steps<Findings> {
  const isCompared = write.request.body?.isJson && !isTooLargeToCompare(write.args.body)
  const changes = isCompared ? yield* asChanges(yield* differences({}, write.args.body)) : []
  const isEncoded = changes.some(({ diff }) => diff?.startsWith(" (decoded"))
  return isEncoded ? { changes: [...queryChanges(write, undefined), ...changes], isUncertain: true } : {}
}

/** An action on a thing, an addition to it, or a write to a part of it that cannot be read. */
const lookBelow = Effect.fnUntraced(function* (
  write: Write,
  { parent, adds }: Place,
  readTarget: ReadTarget,
): Effect.fn.Return<Findings> {
  const { operation, args } = write
  const body = sampleOf(args.body)
  const ownName = adds && qualifiedName(body, memberOf(args.path, "namespace"))
  if (ownName) return { target: ownName }
  const reading: Reading = parent ? yield* readTarget(parent) : {}
  const thing = thingOf(reading)
  const name = nameBelow(write, parent, thing)
  const target = adds ? targetOfNew(actionOf(operation), thingIn(body), name) : name
  if (!parent) return { target }
  const isAction = !adds && operation.method !== "DELETE" && !isItem(shapeOf(operation))
  if (reading.sample !== undefined) {
    const { about, facts, ...uncompared } = ofSample(reading.sample)
    return { target, about, facts, ...(isAction && uncompared) }
  }
  // What is added to may be made by an earlier step, and its coming is then no change.
  if (reading.problem)
    return {
      target,
      warnings: unread(reading),
      facts: reading.isAbsent && !adds ? { exists: false } : undefined,
    }
  return {
    target,
    about: aboutOf(thing),
    facts: factsOfThing(thing),
    ...(isAction && { current: ownFieldsFirst(reading.value), etag: etagIn(write, reading) }),
  }
})

const nameOfItem = (item: Json): string =>
  textOf(memberOf(memberOf(item, "metadata"), "name")) ||
  nameOf(item) ||
  textOf(Object.values(idsOf(item))[0] ?? item)

function* ofMany(
  write: Write,
  own: Address,
  reading: Reading,
  items: ReadonlyArray<Json>,
  parent: string,
): Steps<Findings> {
  const [names, members] = [new Array<string>(), membersDigest()]
  for (const item of items.slice(0, MOST_ITEMS_SEALED)) {
    const sample = sampleOf(item) ?? null
    names.push(nameOfItem(sample))
    members.add(sample)
    yield
  }
  const more = memberOf(reading.reply?.facts?.pages, "more")
  const mayBeMore = more === true || (more === "unknown" && mayPage(write.api.document, own.operation))
  const unshared = queryChanges(write, own).map(({ field }) => field)
  const count = `${mayBeMore ? "at least " : unshared.length > 0 ? "up to " : ""}${items.length} ${items.length === 1 ? "item" : "items"}`
  return {
    target: targetOfMany(count, names.filter(Boolean), parent),
    details: namesNote(names.filter(Boolean), items.length - names.length),
    current: items,
    facts: { count: items.length, "the digest of its members": members.text() },
    warnings: [
      ...(mayBeMore ? [`More may be deleted: ${items.length} were read, and more pages may remain.`] : []),
      ...(items.length > MOST_ITEMS_SEALED
        ? [`Not all are checked again: only their count, and the first ${MOST_ITEMS_SEALED}.`]
        : []),
      ...(unshared.length > 0
        ? [`Fewer may be deleted: the list could not be read with ${unshared.join(", ")}.`]
        : []),
    ],
  }
}

function* ofOne(write: Write, own: Address, reading: Reading): Steps<Findings> {
  const etag = etagIn(write, reading)
  if (reading.sample !== undefined)
    return { ...ofSample(reading.sample), etag, needsPerson: readsValues(write) }
  const thing = thingIn(reading.value)
  const found = { about: aboutOf(thing), current: ownFieldsFirst(reading.value), etag }
  // It may overwrite anything, as a delete would.
  if (isTooLargeToCompare(write.args.body))
    return {
      ...found,
      facts: yield* factsOfDeleted(thing),
      warnings: [`${NOT_COMPARED}.`],
      isUncompared: true,
      needsPerson: readsValues(write),
    }
  if (write.operation.method === "DELETE") return { ...found, facts: yield* factsOfDeleted(thing) }
  const edit = yield* editOf(write, own.operation, reading.value)
  if (!edit) return { ...found, facts: factsOfThing(thing) }
  const { found: differing, isUncertain, mayLose, warnings, needsPerson } = yield* outcomeOf(write, edit)
  return {
    ...found,
    changes: differing && [...(yield* asChanges(differing)), ...queryChanges(write, own)],
    isUncertain,
    mayLose,
    warnings,
    needsPerson,
    facts: { ...(yield* factsOfEdit(write, edit)), ...factsOfThing(thing) },
  }
}

function* ofUnread(write: Write, reading: Reading): Steps<Findings> {
  if (!reading.isAbsent) return { warnings: unread(reading) }
  const mayCreate = /^(POST|PUT)$/.test(write.operation.method) || mediaTypeOf(write).includes("apply-patch")
  return {
    facts: { exists: false },
    ...(mayCreate
      ? { details: "Nothing is there yet.", ...(yield* newText(write)) }
      : { warnings: unread(reading) }),
  }
}

export const look = Effect.fnUntraced(function* (
  context: CallContext,
  write: Write,
  place: Place,
  readTarget: ReadTarget,
): Effect.fn.Return<Findings> {
  const { own, parent } = place
  if (!own) return yield* lookBelow(write, place, readTarget)
  const { operation, request } = write
  const values = pathValuesOf(write)
  const reading = yield* readTarget(own)
  if (reading.problem && reading.sample === undefined)
    return { target: values.join("/"), ...(yield* inRotation(() => ofUnread(write, reading))) }

  const [thing, isPart] = [thingOf(reading), !isItem(shapeOf(operation))]
  const isCollection = isPart && itemsIn(write, reading) !== undefined
  const { method } = operation
  // The body of a DELETE picks which items go. Kubernetes keeps only options there.
  const picks = method === "DELETE" && request.body !== undefined && !isKubernetes(operation)
  if (isCollection && (method === "POST" || picks))
    return yield* lookBelow(write, { parent, adds: !picks }, (address) => read(context, address))

  const isNamedByParent = isPart && parent && !qualifiedName(thing)
  const target = isNamedByParent ? yield* nameByParent(context, write, place) : targetOf(thing, values)
  if (!isCollection || method !== "DELETE")
    return { target, ...(yield* inRotation(() => ofOne(write, own, reading))) }
  const all = yield* read(context, own, { pages: MOST_PAGES })
  const items = itemsIn(write, all)
  return items
    ? yield* inSlices(() => ofMany(write, own, all, items, target))
    : { target, warnings: unread(all) }
})
