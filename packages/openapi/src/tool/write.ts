import { type JsonObject, lazily, type PreparedCall, urlWithoutQuery } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Operation } from "../model/Operation.ts"
import type { BuiltRequest } from "../model/request/body.ts"
import { belowItemOf } from "../model/request/template.ts"
import type { Api } from "./Api.ts"

/** One prepared call of an operation that writes. */
export interface Write extends Pick<PreparedCall, "rehearse"> {
  readonly api: Api
  readonly operation: Operation
  readonly args: JsonObject
  readonly request: BuiltRequest
  readonly isUnchecked?: boolean | undefined
}

/** The URL of the nearest item at or above what is written to, so that a comment and an edit of one issue share it. */
function resourceOf({ operation, request }: Write): string {
  const [url, below] = [urlWithoutQuery(request), belowItemOf(operation)]
  return below && url.endsWith(below) ? url.slice(0, -below.length) : url
}

/** How a write finds out what it would do, and what would take it back. That code is loaded at first use. */
export function previewFor(write: Write): Pick<PreparedCall, "resource" | "look" | "foresee" | "remember"> {
  const loading = lazily(async () => (await import("../preview/previewer.ts")).previewerOf(write))
  const previewer = Effect.promise(loading)
  return {
    resource: resourceOf(write),
    look: (context, check) => Effect.flatMap(previewer, ({ look }) => look(context, check)),
    foresee:
      write.rehearse &&
      ((context, found) => Effect.flatMap(previewer, ({ foresee }) => foresee(context, found))),
    remember: (context, written) => Effect.flatMap(previewer, ({ remember }) => remember(context, written)),
  }
}
