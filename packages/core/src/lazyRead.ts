import * as Effect from "effect/Effect"
import { checkFlat, type FlatSchema } from "./arguments.ts"
import type { ToolRefused } from "./errors.ts"
import type { JsonObject } from "./json.ts"
import type { Reply } from "./result/Reply.ts"
import { OPEN_READ, type Tool } from "./Tool.ts"

/** All but the naming of a tool of ours that only reads, and whose code is loaded at its first call. */
export const lazyRead = (
  schema: FlatSchema,
  load: () => Promise<(args: JsonObject) => Effect.Effect<Reply, ToolRefused>>,
): Omit<Tool, "name" | "description"> => ({
  ...OPEN_READ,
  inputSchema: () => schema,
  prepare: (args) =>
    Effect.as(checkFlat(schema, args), {
      args,
      run: () => Effect.flatMap(Effect.promise(load), (answer) => answer(args)),
    }),
})
