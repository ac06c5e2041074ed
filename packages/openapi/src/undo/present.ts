import {
  canonicalJson,
  type Json,
  type StepDraft,
  type ToolRefused,
  type UndoContext,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { type FieldPath, outermost } from "../preview/FieldPath.ts"
import { attempt, type Reading } from "../preview/read.ts"

/** A thing as it will be once the later writes are taken back. */
export interface Present extends Reading {
  /** Notes what it will be after this undo too. Null stands for a thing that is gone. */
  readonly becomes: (value: Json) => void
  /** The places in which a later write has found somebody else's change. Its value may equal an earlier one of ours. */
  readonly disputed: ReadonlyArray<FieldPath>
  readonly dispute: (places: ReadonlyArray<FieldPath>) => void
}

export const placeKeyOf = (
  context: UndoContext,
  { name, args }: StepDraft,
): Effect.Effect<string, ToolRefused> =>
  Effect.map(context.prepare(name, args), ({ request, upstream }) =>
    canonicalJson([upstream?.name ?? "", request?.origin ?? "", request?.path ?? "", request?.headers ?? {}]),
  )

export const presentAt = Effect.fnUntraced(function* (
  context: UndoContext,
  reader: StepDraft,
): Effect.fn.Return<Present, ToolRefused> {
  const key = yield* placeKeyOf(context, reader)
  const disputed = (context.seen.get(`disputed ${key}`) ?? []) as ReadonlyArray<FieldPath>
  const notes = {
    becomes: (value: Json) => void context.seen.set(key, value),
    disputed,
    dispute: (places: ReadonlyArray<FieldPath>) =>
      void context.seen.set(`disputed ${key}`, outermost([...disputed, ...places])),
  }
  const value = context.seen.get(key)
  if (value === null) return { ...notes, isAbsent: true, problem: "It will be gone." }
  if (value !== undefined) return { ...notes, value }
  const reading = yield* attempt(
    context,
    Effect.flatMap(context.prepare(reader.name, reader.args), context.run),
  )
  return { ...notes, ...reading }
})
