import { lazily, type Tool } from "@countersign/core"
import type { compileRedaction } from "../model/answer/redact.ts"
import { applyRules, type Curation, matchable, selection } from "../model/curation.ts"
import type { OpenApiDocument } from "../model/Document.ts"
import type { Skipped } from "../model/Operation.ts"
import { operationsOf, type ReadingOptions } from "../model/operations.ts"
import { parameterKey } from "../model/parameters.ts"
import { HEADER_ARGUMENTS, type HeaderArguments } from "../model/schema/input.ts"
import { chosenPlacement, placementOf } from "../model/security.ts"
import { baseUrlOf, type ServerSettings, destinationOf } from "../model/servers.ts"
import type { Api } from "./Api.ts"
import { operationTool } from "./operationTool.ts"

export interface ToolOptions extends Curation, ServerSettings, Omit<ReadingOptions, "filled"> {
  /** How the credential is sent: `bearer`, `basic`, `header:NAME`, `query:NAME`, `cookie:NAME` or a scheme's name. */
  readonly auth?: string | undefined
  /** Sent with every request to the API's own origins. A model can neither see nor set them. */
  readonly headers?: Readonly<Record<string, string>> | undefined
  readonly query?: Readonly<Record<string, string>> | undefined
  /** Headers that get a top-level argument of their own, by their name in lower case. */
  readonly headerArguments?: HeaderArguments | undefined
  /** Tools from elsewhere, which `include` and `exclude` may name too. */
  readonly otherTools?: ReadonlyArray<Pick<Tool, "name" | "effect">> | undefined
}

export interface ToolCatalog {
  readonly tools: ReadonlyArray<Tool>
  readonly skipped: ReadonlyArray<Skipped>
  /** The names of the `otherTools` that remain. */
  readonly otherTools: ReadonlyArray<string>
  /** Throws when neither the settings nor the document give one that is safe. */
  readonly baseUrl: () => URL
}

/** A document as tools. `redaction` is passed in because it is heavy and few rules need it. */
export function toolsOf(
  document: OpenApiDocument,
  options: ToolOptions,
  redaction: typeof compileRedaction | undefined,
): ToolCatalog {
  const chosen = options.auth === undefined ? undefined : chosenPlacement(options.auth, document)
  const filled = [
    ...Object.keys(options.headers ?? {}).map((name) => parameterKey("header", name)),
    ...Object.keys(options.query ?? {}).map((name) => parameterKey("query", name)),
    ...(chosen ? [parameterKey(chosen.in, chosen.name)] : []),
  ]
  const { operations: all, skipped } = operationsOf(document, { ...options, filled })
  const corrected = applyRules(document, all, options.rules ?? [])
  const others = (options.otherTools ?? []).map(matchable)
  const remains = selection([...corrected, ...others], options)
  const operations = corrected.filter(remains)
  for (const { redact, at } of options.rules ?? []) if (redact) redaction?.(redact, at)

  const baseUrl = lazily(() => baseUrlOf(document, options))
  const readers = lazily(
    () =>
      new Map(
        operations
          .filter(({ method, effect }) => method === "GET" && effect === "read")
          .map((one) => [one.path, one]),
      ),
  )
  const api: Api = {
    document,
    filled,
    routes: [...all, ...skipped],
    origins: options.credentialOrigins ?? [],
    headerArguments: { ...HEADER_ARGUMENTS, ...options.headerArguments },
    destinationOf: ({ server }) => destinationOf(document, baseUrl(), server, options),
    placementOf: ({ security }) => chosen ?? placementOf(document, security, filled),
    redactionOf({ redact = [] }) {
      if (redact.length === 0) return undefined
      if (!redaction) throw new Error("Its answers must be redacted, which this catalog cannot do.")
      return redaction(redact)
    },
    readerOf: (path) => readers().get(path),
  }
  return {
    tools: operations.map((operation) => operationTool(api, operation)),
    skipped,
    baseUrl,
    otherTools: others.filter(remains).map(({ name }) => name),
  }
}
