import type { Json, ToolRefused, UndoContext, Undoing } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Api } from "../tool/Api.ts"
import { unmake } from "./made.ts"
import { restore, restoreByRule } from "./restore.ts"
import type { UndoRecord } from "./UndoRecord.ts"

/** The calls that take a write back, from what `remember` kept of it. */
export function undo(context: UndoContext, api: Api, kept: Json): Effect.Effect<Undoing, ToolRefused> {
  const record = kept as unknown as UndoRecord
  switch (record.kind) {
    case "edited":
      return restore(context, api, record)
    case "made":
      return unmake(context, api, record)
    case "ruled":
      return restoreByRule(context, record)
    case "settled":
      return Effect.succeed(record)
  }
}
