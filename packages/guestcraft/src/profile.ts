import {
  type Auth,
  bearerAuthenticator,
  type CountersignOptions,
  functionAuthenticator,
  type HandlerOptions,
  InvalidSettings,
  type OneCallerOptions,
  VERSION,
} from "@countersign/library"
import * as Effect from "effect/Effect"
import type { Assumptions } from "./assumptions.ts"
import {
  API_KEY,
  conventions,
  instanceRoot,
  ORGANIZATION_TOKEN,
  WORKSPACE_HEADER,
  WORKSPACE_ID,
} from "./conventions.ts"
import { dialectOf } from "./Dialect.ts"
import { documentAt } from "./document.ts"
import { availabilityAndQuotes } from "./tools/availabilityAndQuotes.ts"
import { changeBooking } from "./tools/changeBooking.ts"
import { findReservation } from "./tools/findReservation.ts"
import { checkInReadiness, checkOutReadiness } from "./tools/readiness.ts"
import { roomStatus } from "./tools/roomStatus.ts"

interface Instance {
  /** The instance root, without `/api/v1`. */
  readonly baseUrl: string
  /** The instance's own names, where they differ from those that the front-desk tools assume. */
  readonly assumptions?: Assumptions | undefined
}

export interface OneCaller {
  /** Give this or `organizationToken`. */
  readonly apiKey?: string | undefined
  /** A `gc_org_…` token, in place of `apiKey`. */
  readonly organizationToken?: string | undefined
  /** For a call that names no `workspace_id`. */
  readonly workspaceId?: string | undefined
}

type Fixed = "openapi" | "baseUrl" | "refreshMs"

/** The options of GuestCraft servers for one caller. */
export interface GuestCraftServerOptions extends Instance, OneCaller, Omit<CountersignOptions, Fixed> {}
/** The options of a GuestCraft endpoint over HTTP. */
export interface GuestCraftHandlerOptions extends Instance, Omit<HandlerOptions, Fixed> {}

/** What the user calls each setting, for an error. */
export type SettingNames = Readonly<Record<"baseUrl" | keyof OneCaller, string>>

const OPTION_NAMES: SettingNames = {
  baseUrl: "baseUrl",
  apiKey: "apiKey",
  organizationToken: "organizationToken",
  workspaceId: "workspaceId",
}

const COMPOSED = [
  availabilityAndQuotes,
  findReservation,
  changeBooking,
  checkInReadiness,
  checkOutReadiness,
  roomStatus,
]

const invalid = (message: string) => new InvalidSettings({ message })

function profiled(
  { assumptions, ...options }: Instance & Omit<CountersignOptions, Fixed>,
  names: SettingNames,
) {
  const dialect = dialectOf(assumptions)
  const usual = conventions(dialect)
  const baseUrl = instanceRoot(options.baseUrl, names.baseUrl)
  return {
    ...options,
    ...usual,
    ...documentAt(baseUrl),
    baseUrl,
    nameLimit: options.nameLimit ?? usual.nameLimit,
    // GuestCraft's own description lets a client that cannot ask confirm with a token.
    confirmations: { ...options.confirmations, level: options.confirmations?.level ?? "auto" },
    listing: options.listing ?? "all",
    serverInfo: options.serverInfo ?? { name: "guestcraft", version: VERSION },
    tools: [...COMPOSED.map((define) => define(dialect)), ...(options.tools ?? [])],
  }
}

function callerOf({ apiKey, organizationToken, workspaceId }: OneCaller, names: SettingNames) {
  if (!apiKey === !organizationToken)
    throw invalid(`Set exactly one of ${names.apiKey} and ${names.organizationToken}.`)
  if (apiKey && !API_KEY.test(apiKey))
    throw invalid(
      `${names.apiKey} must be gc_live_… or gc_test_…. A gc_org_… goes in ${names.organizationToken}.`,
    )
  if (organizationToken && !ORGANIZATION_TOKEN.test(organizationToken))
    throw invalid(
      `${names.organizationToken} must be gc_org_…. A gc_live_… or gc_test_… goes in ${names.apiKey}.`,
    )
  if (workspaceId && !WORKSPACE_ID.test(workspaceId)) throw invalid(`${names.workspaceId} must be ws_….`)
  return { credential: apiKey || organizationToken, defaults: { workspace_id: workspaceId || undefined } }
}

/** However a caller is authenticated, they may name their default workspace. */
function authOf({ auth, authenticate }: GuestCraftHandlerOptions): Auth {
  if (auth && authenticate) throw invalid("Give auth or authenticate, not both.")
  const chosen: Auth =
    auth ??
    (authenticate
      ? functionAuthenticator(authenticate)
      : bearerAuthenticator({ isWellFormed: (key) => API_KEY.test(key) || ORGANIZATION_TOKEN.test(key) }))
  return {
    ...chosen,
    alwaysChallenges: true,
    authenticate: (request, resource) =>
      Effect.flatMap(chosen.authenticate(request, resource), ({ caller, ...admitted }) => {
        const named = request.header(WORKSPACE_HEADER)
        if (named && !WORKSPACE_ID.test(named))
          return Effect.fail({ status: 400 as const, message: "GuestCraft-Workspace-Id must be ws_…." })
        const workspace_id = named || caller.defaults?.workspace_id
        return Effect.succeed({
          ...admitted,
          caller: { ...caller, defaults: { ...caller.defaults, workspace_id } },
        })
      }),
  }
}

/** The library's options for one caller. Throws `InvalidSettings`. */
export const oneCallerProfile = (
  { apiKey, organizationToken, workspaceId, ...options }: GuestCraftServerOptions,
  names: SettingNames = OPTION_NAMES,
): OneCallerOptions => ({
  ...profiled(options, names),
  ...callerOf({ apiKey, organizationToken, workspaceId }, names),
})

/** The library's options for HTTP. Throws `InvalidSettings`. */
export function httpProfile(
  options: GuestCraftHandlerOptions,
  names: SettingNames = OPTION_NAMES,
): HandlerOptions {
  const { auth, authenticate, server, tools = [] } = options
  // Only the instance checks a bearer by default, so code that does not call it would be open to any made-up key.
  if (!auth && !authenticate && (server || tools.some(({ composed }) => !composed)))
    throw invalid("Own tools need to know their caller. Give auth or authenticate.")
  return {
    ...profiled(options, names),
    auth: authOf(options),
    authenticate: undefined,
  }
}
