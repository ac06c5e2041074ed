import {
  didYouMean,
  type Findings,
  inRotation,
  type Json,
  keysOf,
  mayFit,
  type PreparedCall,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import type { Write } from "../tool/write.ts"
import { isUndoable, remember } from "../undo/remember.ts"
import type { UndoRecord } from "../undo/UndoRecord.ts"
import { foresee, isOwnDryRun } from "./dryRun.ts"
import { look } from "./look.ts"
import { actionOf } from "./naming.ts"
import { placeOf } from "./Place.ts"
import { read, type Reading, readingOf, standsForRead } from "./read.ts"
import { bodyShapeOf, mediaTypeOf } from "./schemas.ts"

type Previewer = { [Key in "look" | "foresee" | "remember"]: NonNullable<PreparedCall[Key]> }

/** A schema that allows other fields lets a misspelt one through, and the API then ignores it. */
function slipsIn(write: Write): Array<string> {
  const shape = bodyShapeOf(write.api.document, write.operation, mediaTypeOf(write))
  return keysOf(objectOf(write.args.body))
    .slice(0, 100)
    .flatMap((name) => {
      const hint = shape.declares(name) ? "" : didYouMean(name, shape.fields)
      return hint ? `The API declares no field ${JSON.stringify(name.slice(0, 40))}:${hint}` : []
    })
}

const ONLY_TRIED: Findings = {
  changesNothing: true,
  details: "Only a dry run: the API will check it, and change nothing.",
  changes: undefined,
  mayLose: undefined,
  undoable: false,
}
const NOTHING_TO_UNDO: UndoRecord = { kind: "settled", drafts: [], irreversible: [] }

/** Each step of a plan keeps its last reading, which may spare it a read, but not one of more characters than this. */
const MOST_KEPT = 32_000

export function previewerOf(write: Write): Previewer {
  const place = placeOf(write)
  const changesNothing = isOwnDryRun(write)
  let last: Reading = {}
  return {
    look: Effect.fnUntraced(function* (context, check) {
      const given = check?.answered && readingOf(check.answered)
      const found = yield* look(context, write, place, (address) =>
        Effect.map(
          given && standsForRead(given, last) ? Effect.succeed(given) : read(context, address),
          (reading) => {
            last = reading.reply && mayFit(valueOf(reading.reply), MOST_KEPT) ? reading : {}
            return reading
          },
        ),
      )
      const named = { ...found, action: actionOf(write.operation), target: found.target || undefined }
      if (check) return named
      return {
        ...named,
        undoable: yield* inRotation(() => isUndoable(write, place, found)),
        warnings: [...(found.warnings ?? []), ...slipsIn(write)],
        ...(changesNothing && ONLY_TRIED),
      }
    }),
    foresee: (context, found) =>
      changesNothing ? Effect.succeed(found) : foresee(context, write, place, found),
    remember: (context, written) =>
      Effect.map(
        changesNothing ? Effect.succeed(NOTHING_TO_UNDO) : remember(context, write, place, written),
        (record) => record as unknown as Json,
      ),
  }
}
