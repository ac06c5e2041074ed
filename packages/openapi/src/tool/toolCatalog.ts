import {
  curate,
  type Curation,
  type Curatable,
  type Exchange,
  lazily,
  type Tool,
  type Upstream,
} from "@countersign/core"
import { applyRules, checkRequestRules, curatableOf, type RequestRule } from "../model/curation.ts"
import type { OpenApiDocument } from "../model/Document.ts"
import type { Skipped } from "../model/Operation.ts"
import { operationsOf, type ReadingOptions } from "../model/operations.ts"
import { parameterKey } from "../model/parameters.ts"
import { HEADER_ARGUMENTS, type HeaderArguments } from "../model/schema/input.ts"
import { chosenPlacement, placementOf } from "../model/security.ts"
import { baseUrlOf, type ServerSettings, destinationOf } from "../model/servers.ts"
import type { Api } from "./Api.ts"
import { operationTool } from "./operationTool.ts"

/** How a document's operations become tools. */
export interface ToolOptions extends Curation<RequestRule>, ServerSettings, Omit<ReadingOptions, "filled"> {
  /** How the credential is sent: `bearer`, `basic`, `header:NAME`, `query:NAME`, `cookie:NAME` or a scheme's name. */
  readonly auth?: string | undefined
  /** Sent with every request to the API's own origins. A model can neither see nor set them. */
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** Query parameters that are sent as `headers` are. */
  readonly query?: Readonly<Record<string, string>> | undefined
  /** Texts within those values that are taken out of answers, whatever their names. */
  readonly secretValues?: ReadonlyArray<string> | undefined
  /** Headers that get a top-level argument of their own, by their name in lower case. */
  readonly headerArguments?: HeaderArguments | undefined
  /** Fields of the API's error bodies, such as `code`, to repeat at the top of an error's result. */
  readonly problemFields?: ReadonlyArray<string> | undefined
  /** What stays out of reach within `files`. */
  readonly privateFiles?: ReadonlyArray<string> | undefined
  /** Tools from elsewhere, which patterns may name too. */
  readonly otherTools?: ReadonlyArray<Curatable> | undefined
}

export interface ToolCatalog {
  readonly tools: ReadonlyArray<Tool>
  readonly skipped: ReadonlyArray<Skipped>
  /** The names of the `otherTools` that remain. */
  readonly otherTools: ReadonlyArray<string>
  /** Throws when neither the settings nor the document give one that is safe. */
  readonly baseUrl: () => URL
}

/** Tools that are only listed have nowhere to send to. */
const NO_TRANSPORT: Exchange = () => {
  throw new Error("These tools were made without a transport.")
}

/** A document as tools. */
export function toolsOf(
  document: OpenApiDocument,
  options: ToolOptions,
  transport = NO_TRANSPORT,
): ToolCatalog {
  const chosen = options.auth === undefined ? undefined : chosenPlacement(options.auth, document)
  const filled = [
    ...Object.keys(options.headers ?? {}).map((name) => parameterKey("header", name)),
    ...Object.keys(options.query ?? {}).map((name) => parameterKey("query", name)),
    ...(chosen ? [parameterKey(chosen.in, chosen.name)] : []),
  ]
  const { operations: all, skipped } = operationsOf(document, { ...options, filled })
  const { rules = [], sharedRules = [], otherTools = [] } = options
  const curatables = all.map(curatableOf)
  const remaining = new Set(curate([...curatables, ...otherTools], options))
  checkRequestRules(document, curatables, rules)
  const operations = curatables
    .filter((one) => remaining.has(one))
    .map((one) => applyRules(document, one, [...sharedRules, ...rules]))

  const baseUrl = lazily(() => baseUrlOf(document, options))
  const upstream = lazily((): Upstream => ({
    name: options.apiName ?? "",

    baseUrl: baseUrl().href,
    origins: [baseUrl().origin, ...(options.credentialOrigins ?? [])],
    headers: options.headers ?? {},
    query: options.query ?? {},
    secrets: options.secretValues,
    transport,
  }))
  const api: Api = {
    name: options.apiName,
    document,
    operations,
    filled,
    folder: options.files === undefined ? undefined : { ...options, files: options.files },
    isProfiled: options.adapt !== undefined,
    problemFields: options.problemFields,
    routes: [...all, ...skipped],
    upstream,
    headerArguments: { ...HEADER_ARGUMENTS, ...options.headerArguments },
    destinationOf: ({ server }) => destinationOf(document, baseUrl(), server, options),
    placementOf: ({ security }) => chosen ?? placementOf(document, security, filled),
  }
  return {
    tools: operations.map((operation) => operationTool(api, operation)),
    skipped,
    baseUrl,
    otherTools: otherTools.filter((tool) => remaining.has(tool)).map(({ name }) => name),
  }
}
