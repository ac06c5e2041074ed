import { serve } from "@hono/node-server"
import { createCountersignHandler } from "countersign"
import { Hono } from "hono"
import { api, port } from "./api.js"

const mcp = createCountersignHandler(api)

const app = new Hono()
  .all("/mcp", (context) => mcp.fetch(context.req.raw))
  .get("/", (context) => context.text("The rest of the application"))

serve({ fetch: app.fetch, hostname: "127.0.0.1", port })
