// What GuestCraft documents about its own API, as options of the library.
import {
  type CountersignOptions,
  InvalidSettings,
  isList,
  isObject,
  type Json,
  type JsonObject,
} from "@countersign/library"
import type { Dialect } from "./Dialect.ts"

export const API_ROOT = "/api/v1"
export const WORKSPACE_HEADER = "guestcraft-workspace-id"

export const API_KEY: RegExp = /^gc_(live|test)_[\w.~+/=-]+$/
export const ORGANIZATION_TOKEN: RegExp = /^gc_org_[\w.~+/=-]+$/
export const WORKSPACE_ID: RegExp = /^ws_[\w-]+$/

const NO_INTEGRATION = "Neither an API key nor an organization token may call it."

const objectsIn = (list: Json | undefined): Array<JsonObject> => (isList(list) ? list.filter(isObject) : [])

/** A path below the API's root, whether the document spells out all of that root, its end or none of it. */
export const belowRoot = (path: string): string => path.replace(/^(\/api)?\/v1(?=\/|$)/, "")

/** The instance root with no final slash. Throws `InvalidSettings`, which names the setting. */
export function instanceRoot(baseUrl: string, setting = "baseUrl"): string {
  const url = URL.parse(baseUrl)
  const problem = (message: string) => new InvalidSettings({ message: `${setting} ${message}` })
  if (!url || !/^https?:$/.test(url.protocol))
    throw problem("must be the instance's http or https URL, such as https://hotel.example.com.")
  if (url.username || url.password || url.search || url.hash)
    throw problem("must hold no credential, query or fragment.")
  const root = url.origin + url.pathname.replace(/\/+$/, "")
  if (root.endsWith(API_ROOT))
    throw problem(`must be the instance root, without ${API_ROOT}: ${root.slice(0, -API_ROOT.length)}`)
  return root
}

function adapt(operation: JsonObject, dialect: Dialect): JsonObject | string {
  const { security, parameters } = operation
  if (!objectsIn(security).some((schemes) => "apiKey" in schemes || "organizationToken" in schemes))
    return NO_INTEGRATION
  const parameter = dialect.parameter("cursor")
  const mayPage = objectsIn(parameters).some(({ name, $ref }) => name === parameter || $ref !== undefined)
  return {
    ...operation,
    servers: undefined,
    "x-effect": operation["x-guestcraft-effect"],
    "x-permissions": operation["x-guestcraft-permissions"],
    // The library uses a dry run only where the operation declares its parameter.
    "x-dry-run": "validate_only",
    "x-pagination": mayPage
      ? { parameter, cursor: dialect.field("page", "next_cursor"), items: dialect.field("page", "data") }
      : undefined,
  }
}

export const conventions = (
  dialect: Dialect,
): Pick<
  CountersignOptions,
  | "adapt"
  | "headerArguments"
  | "nameLimit"
  | "problemFields"
  | "resourceUri"
  | "scopeNaming"
  | "sendCredentialAs"
> => ({
  adapt: (operation) => adapt(operation, dialect),
  headerArguments: { [WORKSPACE_HEADER]: "workspace_id" },
  nameLimit: 64,
  problemFields: ["code", "detail", "errors", "request_id"],
  resourceUri: (path) => `guestcraft://v1${belowRoot(path)}`,
  scopeNaming: "every",
  sendCredentialAs: "bearer",
})
