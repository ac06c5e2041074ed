import type { Json, PreparedCall } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Write } from "../tool/write.ts"
import { isUndoable, remember } from "../undo/remember.ts"
import { foresee } from "./dryRun.ts"
import { look } from "./look.ts"
import { actionOf } from "./naming.ts"
import { placeOf } from "./Place.ts"
import { read, type Reading, readingOf, standsForRead } from "./read.ts"

type Previewer = { [Key in "look" | "foresee" | "remember"]: NonNullable<PreparedCall[Key]> }

export function previewerOf(write: Write): Previewer {
  const place = placeOf(write)
  let last: Reading = {}
  return {
    look: Effect.fnUntraced(function* (context, answered) {
      const given = answered && readingOf(answered)
      const found = yield* look(context, write, place, (address) =>
        Effect.map(
          given && standsForRead(given, last) ? Effect.succeed(given) : read(context, address),
          (reading) => (last = reading),
        ),
      )
      return {
        ...found,
        action: actionOf(write.operation),
        target: found.target || undefined,
        undoable: isUndoable(write, place, found),
      }
    }),
    foresee: (context, found) => foresee(context, write, place, found),
    remember: (context, written) =>
      Effect.map(remember(context, write, place, written), (record) => record as unknown as Json),
  }
}
