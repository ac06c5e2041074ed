import { jwtAuthenticator } from "countersign"

const { OPENAPI = "openapi.yaml", BASE_URL, ISSUER, RESOURCE, SERVICE_KEY, PORT = 3000 } = process.env

/** With an issuer, callers sign in there, and approve each destructive call on a page. */
const signIn = ISSUER && {
  auth: jwtAuthenticator({ issuers: [ISSUER], upstream: { service: SERVICE_KEY } }),
  protectedResource: { resource: RESOURCE, issuers: [ISSUER] },
  confirmations: { level: "approval", approvalClient: { id: "approvals" } },
}

/** The API that each of these examples puts on /mcp. By default a request's bearer is its caller's credential there. */
export const api = { openapi: OPENAPI, baseUrl: BASE_URL, ...signIn }

export const port = Number(PORT)
