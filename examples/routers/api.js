/** The API that each of these examples puts on /mcp. A request's bearer is its caller's credential there. */
export const api = { openapi: process.env.OPENAPI ?? "openapi.yaml", baseUrl: process.env.BASE_URL }

export const port = Number(process.env.PORT ?? 3000)
