import { inspect as inspectApi, type Inspection } from "@countersign/library"
import * as Effect from "effect/Effect"
import { withProgress } from "./terminal.ts"

export const inspect = (options: Parameters<typeof inspectApi>[0]): Promise<Inspection> =>
  withProgress("Reading the document", Effect.runPromise(inspectApi(options)))
