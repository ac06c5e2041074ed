import { defaultLimits, type ListenOptions } from "@countersign/http"
import type { Rule } from "@countersign/openapi"
import type { HandlerOptions, ResourcePerHost, SingleResource } from "./http/options.ts"
import type { CallerOptions } from "./oneCaller.ts"
import type { ConfirmationOptions, CountersignOptions } from "./options.ts"
import { shaped, type Shapes } from "./shapes.ts"
import { sourceOf } from "./source.ts"

const COMMON: Shapes<CountersignOptions> = {
  openapi: "any",
  overlays: "list",
  transform: "function",
  adapt: "function",
  readThrough: "function",
  anonymousFirst: "boolean",
  documentToken: "string",
  refreshMs: "number",
  baseUrl: "any",
  serverVariables: "object",
  credentialOrigins: "list",
  sendCredentialAs: "string",
  headers: "object",
  query: "object",
  headerArguments: "object",
  ca: "any",
  clientCertificate: "object",
  proxy: "object",
  fetch: "function",
  tools: "list",
  include: "list",
  exclude: "list",
  readOnly: "boolean",
  rules: "list",
  nameLimit: "number",
  listing: "string",
  pin: "list",
  serverInfo: "object",
  instructions: "string",
  resourceUri: "function",
  scopeNaming: "string",
  confirmations: "object",
  callTimeoutMs: "number",
  resultBudget: "number",
  maxAnswerBytes: "number",
  now: "function",
  observers: "list",
  onLoad: "function",
  onLoadFailure: "function",
}

const CONFIRMATIONS: Shapes<ConfirmationOptions> = {
  keys: "list",
  secret: "list",
  ledger: "object",
  level: "string",
  blockMs: "number",
  openBrowser: "function",
  approvalClient: "object",
  approvalTimeoutMs: "number",
}

const RULE: Shapes<Rule> = {
  match: "list",
  at: "string",
  effect: "string",
  description: "string",
  permissions: "list",
  confirm: "string",
  fixed: "object",
  hidden: "list",
  redact: "list",
  dryRun: "object",
  pagination: "object",
}

const ONE_CALLER: Shapes<CountersignOptions & CallerOptions> = {
  ...COMMON,
  credential: "any",
  defaults: "object",
  principal: "any",
  unit: "object",
}

const HANDLER: Shapes<HandlerOptions> = {
  ...COMMON,
  auth: "object",
  authenticate: "function",
  protectedResource: "object",
  resourceMetadataUrl: "string",
  server: "function",
  path: "string",
  routes: "list",
  allowedOrigins: "list",
  allowedHosts: "list",
  maxBodyBytes: "number",
  limits: "object",
  onRequest: "function",
}

const DEPLOYMENT: Shapes<HandlerOptions & ListenOptions> = {
  ...HANDLER,
  host: "string",
  port: "any",
  headersTimeoutMs: "number",
  requestTimeoutMs: "number",
  graceMs: "number",
}

const RESOURCE: Shapes<SingleResource & ResourcePerHost> = {
  resource: "string",
  issuers: "list",
  scopes: "list",
  servedHosts: "any",
  trustedProxies: "list",
}

const LIMITS = Object.fromEntries(Object.keys(defaultLimits).map((name) => [name, "number" as const]))

const ENTRIES = { "one caller's servers": ONE_CALLER, "a handler": HANDLER, "a deployment": DEPLOYMENT }

function placeOf(key: string): string | undefined {
  if (key === "confirm") return " Did you mean confirmations.level?"
  if (Object.hasOwn(CONFIRMATIONS, key)) return ` Did you mean confirmations.${key}?`
  const [other] = Object.entries(ENTRIES).find(([, shapes]) => Object.hasOwn(shapes, key)) ?? []
  return other && ` It is an option of ${other}.`
}

type Nested = Pick<HandlerOptions, "openapi" | "rules" | "confirmations" | "protectedResource" | "limits">

/** The options as their types have them. Throws `InvalidSettings` for an unknown key or a wrong shape. */
export function knownOptions<Options extends Nested>(given: Options, entry: keyof typeof ENTRIES): Options {
  const options = shaped(given, ENTRIES[entry], entry, placeOf)
  const { openapi, rules, confirmations, protectedResource, limits } = options
  return {
    ...options,
    openapi: openapi && sourceOf(openapi),
    rules: rules?.map((rule, index) => shaped(rule, RULE, `rule ${index + 1}`)),
    confirmations: confirmations && shaped(confirmations, CONFIRMATIONS, "confirmations"),
    protectedResource: protectedResource && shaped(protectedResource, RESOURCE, "protectedResource"),
    limits: limits && shaped(limits, LIMITS, "limits"),
  }
}
