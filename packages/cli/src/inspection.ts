import { inspect as inspectApi, inspectApis, type Inspection } from "@countersign/library"
import * as Effect from "effect/Effect"
import { withProgress } from "./terminal.ts"

export const inspect = (options: Parameters<typeof inspectApi>[0]): Promise<Inspection> =>
  withProgress("Reading the document", Effect.runPromise(inspectApi(options)))

export type Inspected = Pick<Inspection, "tools" | "skipped" | "toolset">

export const inspectAll = (options: Parameters<typeof inspectApis>[0]): Promise<Inspected> =>
  withProgress("Reading the documents", Effect.runPromise(inspectApis(options)))
