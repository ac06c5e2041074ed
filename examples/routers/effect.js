import { serve } from "@hono/node-server"
import { Edge, fetchHandler, layerHttp } from "countersign"
import { Effect, Layer } from "effect"
import { HttpEffect, HttpRouter, HttpServerResponse } from "effect/http"
import { api, port } from "./api.js"

const Routes = HttpRouter.use((router) =>
  Effect.gen(function* () {
    const mcp = HttpEffect.fromWebHandler(fetchHandler(yield* Edge))
    yield* router.add("*", "/mcp/*", mcp)
    yield* router.add("*", "/.well-known/oauth-protected-resource/*", mcp)
    yield* router.add("GET", "/", HttpServerResponse.text("The rest of the application"))
  }),
).pipe(Layer.provide(layerHttp({ ...api, path: "/mcp" })))

// Any of Effect's servers will do in place of these two lines.
const { handler } = HttpRouter.toWebHandler(Routes, { disableLogger: true })
serve({ fetch: (request) => handler(request), hostname: "127.0.0.1", port })
