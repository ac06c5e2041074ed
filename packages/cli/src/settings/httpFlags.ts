import type { Flags } from "./Flag.ts"

export const LISTENER_FLAGS = {
  http: { kind: "switch", help: "Serve many callers over HTTP, and not one over stdio" },
  host: { kind: "text", value: "address", help: "The address to listen on (127.0.0.1)" },
  port: { kind: "integer", value: "port", help: "The port to listen on (3100)" },
  path: { kind: "text", value: "path", help: "The endpoint's path (/mcp)" },
  "allow-origin": {
    kind: "text",
    many: true,
    value: "origin",
    help: "A web origin that may call the endpoint",
  },
  "allow-host": {
    kind: "text",
    many: true,
    value: "host",
    help: "Another Host to answer to on loopback, as behind a local proxy",
  },
  "max-body-mb": { kind: "number", value: "MB", help: "The largest request (4)" },
  "max-calls": {
    kind: "integer",
    value: "count",
    help: "Calls in flight (2048), of which one caller may have an eighth",
  },
  "rate-limit": { kind: "number", value: "calls", help: "Calls a second for each caller (2000)" },
  refresh: {
    kind: "number",
    value: "seconds",
    help: "How often to look for a changed document (30). 0 never does",
  },
  "shutdown-grace": {
    kind: "number",
    value: "seconds",
    help: "How long to go on serving once unready (5, and 0 on loopback)",
  },
  "metrics-port": {
    kind: "integer",
    value: "port",
    help: "Serve Prometheus metrics on this port, at /metrics",
  },
  "log-requests": { kind: ["all", "errors"], help: "Which requests get a line in the log (all)" },
} as const satisfies Flags

export const OAUTH_FLAGS = {
  issuer: { kind: "text", many: true, value: "url", help: "An issuer whose access tokens are accepted" },
  resource: {
    kind: "text",
    value: "url",
    help: "The endpoint's public URL, which is the audience of those tokens",
  },
  audience: {
    kind: "text",
    value: "audience",
    help: "Another audience to accept, such as one that tenants share",
  },
  "tenant-claim": { kind: "text", value: "claim", help: "The claim that names a token's tenant" },
  "served-host": {
    kind: "text",
    many: true,
    value: "host",
    help: "A tenant's domain, which is a resource of its own",
  },
  "served-hosts-query": {
    kind: "text",
    value: "sql",
    help: "A PostgreSQL query that gives a row if we serve the host $1",
  },
  "trust-proxy": {
    kind: "text",
    many: true,
    value: "address or range",
    help: "A proxy whose forwarded headers count",
  },
  "scope-implies": { kind: "text", many: true, value: "scope=scope", help: "A scope that includes another" },
  "exchange-resource": {
    kind: "text",
    value: "url",
    help: "The resource to ask for in a token exchange (the base URL)",
  },
  "exchange-audience": { kind: "text", value: "audience", help: "The audience to ask for, in its place" },
  "exchange-scope": { kind: "text", value: "scopes", help: "The scopes to ask for" },
  "service-credential": {
    kind: "switch",
    help: "Call the API with the server's own credential, in place of a token exchange",
  },
} as const satisfies Flags
