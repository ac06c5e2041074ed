import type { Flags } from "./Flag.ts"

export const DOCUMENT_FLAGS = {
  openapi: {
    kind: "source",
    value: "file or URL",
    help: "The OpenAPI 3 or Swagger 2 document, as JSON or YAML",
  },
  "base-url": {
    kind: "text",
    value: "url",
    help: "Where the API is. It replaces the document's server URL whole",
  },
  "server-var": {
    kind: "text",
    many: true,
    value: "name=value",
    help: "A variable of the document's server URL",
  },
  overlay: {
    kind: "source",
    many: true,
    value: "file or URL",
    help: "An OpenAPI Overlay to apply to the document",
  },
} as const satisfies Flags

export const TOOL_FLAGS = {
  tools: {
    kind: ["auto", "all", "search"],
    help: "List every tool, or the search tools. auto decides by the API's size",
  },
  pin: { kind: "text", many: true, value: "pattern", help: "List these beside the search tools" },
  include: {
    kind: "text",
    many: true,
    value: "pattern",
    help: "Only these: a name, a tag, /a/path or METHOD /a/path, with * for anything",
  },
  exclude: { kind: "text", many: true, value: "pattern", help: "Not these" },
  "read-only": { kind: "switch", help: "Only tools that read" },
  effect: {
    kind: "text",
    many: true,
    value: "pattern=effect",
    help: "Correct an effect: read, create, update, transition or delete",
  },
  permission: {
    kind: "text",
    many: true,
    value: "pattern=scope",
    help: "The OAuth scope that these tools need",
  },
  "name-limit": { kind: "integer", value: "length", help: "Shorten longer tool names (46)" },
} as const satisfies Flags

export const CREDENTIAL_FLAGS = {
  auth: {
    kind: "text",
    value: "how",
    help: "Send the credential as bearer, basic, header:NAME, query:NAME, cookie:NAME or a scheme's name",
  },
  "token-file": {
    kind: "path",
    value: "file",
    help: "Read the credential from this file, and again when it changes",
  },
  "token-command": {
    kind: "text",
    value: "command",
    help: "Get the credential from this command, and again when it expires",
  },
  "token-issuer": {
    kind: "text",
    value: "url",
    help: "The API's OAuth issuer, for login and for client credentials",
  },
  "token-endpoint": { kind: "text", value: "url", help: "Its token endpoint, if it has no discovery" },
  "client-id": {
    kind: "text",
    value: "id",
    help: "Our OAuth client there. Its secret is COUNTERSIGN_CLIENT_SECRET",
  },
  scope: { kind: "text", many: true, value: "scope", help: "A scope to ask it for" },
  "credential-origin": {
    kind: "text",
    many: true,
    value: "origin",
    help: "Another origin that may get the credential",
  },
  header: {
    kind: "text",
    many: true,
    value: "Name: value",
    help: "A header for every request. ${NAME} stands for an environment variable",
  },
  query: {
    kind: "text",
    many: true,
    value: "name=value",
    help: "A query parameter for every request, likewise",
  },
} as const satisfies Flags

export const NETWORK_FLAGS = {
  timeout: { kind: "number", value: "seconds", help: "One deadline for a whole call (45)" },
  "ca-file": { kind: "path", value: "pem", help: "A private CA, for the document and for calls" },
  "client-cert": { kind: "path", value: "pem", help: "A client certificate" },
  "client-key": { kind: "path", value: "pem", help: "Its key, if that is not in the same file" },
  "max-answer-mb": { kind: "number", value: "MB", help: "The largest answer to read from the API (64)" },
  "result-budget": {
    kind: "integer",
    value: "characters",
    help: "The longest result to give the model (40000)",
  },
} as const satisfies Flags
