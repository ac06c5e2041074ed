// Taking back a create: what is kept of the new thing, and its delete while it is still as it was made.
import { hash } from "node:crypto"
import {
  canonicalJson,
  distinctBy,
  inRotation,
  type Json,
  type JsonObject,
  mapInSteps,
  memberOf,
  type StepDraft,
  type Steps,
  type ToolRefused,
  type UndoContext,
  type Undoing,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import { contentOf } from "../preview/facts.ts"
import { branchOf } from "../preview/Place.ts"
import { type Address, addressOf, draftOf, variablesOf } from "../preview/routes.ts"
import { bodyShapeOf, mediaTypeOf } from "../preview/schemas.ts"
import { hasIdentity, holdsMask, identityOf, membersLike, thingIn } from "../preview/Thing.ts"
import type { Api } from "../tool/Api.ts"
import type { Write } from "../tool/write.ts"
import { deleterOf } from "./addresses.ts"
import { presentAt } from "./present.ts"
import { type Candidate, irreversible, type Made, type UndoRecord } from "./UndoRecord.ts"

const CONTENTS_GO = "Its contents go too: all that has been put in it since it was made is deleted with it."
const MASKED = "It may have changed: what is masked in it could not be compared."

const markOf = (value: Json = null): string => hash("sha256", canonicalJson(value), "base64url").slice(0, 11)

function* marksOf(thing: Json | undefined, content: JsonObject): Steps<Record<string, string>> {
  const shown = Object.keys(objectOf(thing)).filter((name) => !holdsMask(memberOf(content, name)))
  return Object.fromEntries(yield* mapInSteps(shown, (name) => [name, markOf(memberOf(content, name))]))
}

/** The same place, for another method. */
export function addressFor(api: Api, from: Address, to: Address["operation"]): Address {
  const path = variablesOf(to).map((name, at) => [
    `path.${name}`,
    memberOf(from.args.path, variablesOf(from.operation)[at] ?? ""),
  ])
  return addressOf(api, from, to, Object.fromEntries(path))
}

/** The reads that have a DELETE beside them. */
export function candidatesAt(write: Write, readers: ReadonlyArray<Address>): Array<Candidate> {
  const candidates = readers.flatMap((reader) => {
    const operation = deleterOf(write.api, reader.operation)
    if (!operation) return []
    const { name, args } = draftOf(addressFor(write.api, reader, operation))
    const { branch } = branchOf(write)
    const takesBranch = branch && bodyShapeOf(write.api.document, operation, "").declares("branch")
    return [
      {
        reader: draftOf(reader),
        deleter: { name, args: { ...args, ...(takesBranch && { body: { branch } }) } },
      },
    ]
  })
  return distinctBy(candidates, (one) => JSON.stringify(one).replaceAll('"', ""))
}

/** Without an identifier a thing is known by its name, and by all that it holds. */
export function identityOfNew(thing: Json | undefined): JsonObject {
  const identity = identityOf(thing)
  return Object.keys(identity).length > 0 ? identity : membersLike(thing, /^(name|slug|key|number)$/)
}

export const ruleAdvice = ({ api }: Write): string => (api.isProfiled ? "" : " A rule's undo can name one.")

export const made = (
  write: Write,
  candidates: ReadonlyArray<Candidate>,
  thing: Json | undefined,
): Effect.Effect<UndoRecord> =>
  inRotation(function* (): Steps<UndoRecord> {
    if (candidates.length === 0)
      return irreversible(`No operation is known to delete what it made.${ruleAdvice(write)}`)
    const takes = bodyShapeOf(write.api.document, write.operation, mediaTypeOf(write))
    return {
      kind: "made",
      candidates,
      identity: identityOfNew(thing),
      marks: yield* marksOf(thing, yield* contentOf(thing)),
      settable: takes.isOpen
        ? undefined
        : takes.fields.filter((name) => takes.sets(name) && !takes.at([name]).says("writeOnly")),
    }
  })

/** The answer of a create and that of a read may have different fields, which is no change. */
function* changedIn(thing: Json, content: JsonObject, { marks, settable }: Made): Steps<Array<string>> {
  const now = yield* marksOf(thing, content)
  return [...new Set([...Object.keys(marks), ...Object.keys(content)])].filter((name) => {
    const [then, mark] = [memberOf(marks, name), memberOf(now, name)]
    if (holdsMask(memberOf(content, name))) return false
    if (then !== undefined && mark !== undefined) return then !== mark
    return (settable?.includes(name) ?? true) && then !== markOf(null)
  })
}

/** With the fields that the DELETE requires, such as a file's `sha`. */
function deleteOf(api: Api, { name, args }: StepDraft, thing: Json | undefined): StepDraft {
  const operation = api.operations.find((one) => one.name === name)
  const required = operation?.body?.required ? bodyShapeOf(api.document, operation, "").required : undefined
  const fields = required?.map((field) => [field, memberOf(thing, field)])
  const body = fields && { ...Object.fromEntries(fields), ...objectOf(args.body) }
  return { name, args: { ...args, ...(body && { body }) } }
}

export const unmake = Effect.fnUntraced(function* (
  context: UndoContext,
  api: Api,
  record: Made,
): Effect.fn.Return<Undoing> {
  let reason = "What it made is gone, or could not be identified for certain."
  for (const { reader, deleter } of record.candidates) {
    // A guess may not even be a valid argument.
    const present = yield* Effect.catch(presentAt(context, reader), (refusal: ToolRefused) => {
      if (refusal.code !== "invalid_arguments") reason = `What it made could not be read. ${refusal.message}`
      return Effect.undefined
    })
    if (present?.problem && !present.isAbsent) reason = `What it made could not be read. ${present.problem}`
    const thing = thingIn(present?.value)
    if (!present || thing === undefined || !hasIdentity(thing, record.identity)) continue
    const content = yield* inRotation(() => contentOf(thing))
    const changed = yield* inRotation(() => changedIn(thing, content, record))
    if (changed.length > 0)
      return irreversible(`What it made has been changed since, in ${changed.join(", ")}.`)
    present.becomes(null)
    const warnings = [CONTENTS_GO, ...(holdsMask(content) ? [MASKED] : [])]
    return { drafts: [{ ...deleteOf(api, deleter, thing), warnings }], irreversible: [] }
  }
  return irreversible(reason)
})
