import { callerOf, layerOneCaller, type OneCallerOptions } from "@countersign/library"
import { serveOnStreams } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { textLog } from "../log.ts"
import { layerTraces } from "../observability/layerTraces.ts"
import { loadCatalog, untilStopped } from "./untilStopped.ts"

export const serveOverStdio = (options: OneCallerOptions): Promise<void> =>
  untilStopped(options, textLog, (hooks) =>
    loadCatalog(options).pipe(
      Effect.andThen(serveOnStreams(callerOf(options), { input: process.stdin, output: process.stdout })),
      Effect.provide(layerOneCaller({ ...options, ...hooks })),
      Effect.provide(layerTraces("stdio", textLog)),
    ),
  )
