import { serve } from "@hono/node-server"
import { createCountersignHandler } from "countersign"
import { Hono } from "hono"
import { api, port } from "./api.js"

const mcp = createCountersignHandler({ ...api, path: "/mcp" })

const app = new Hono()
  .use(async ({ req }, next) => (mcp.serves(req.path) ? mcp.fetch(req.raw) : next()))
  .get("/", (context) => context.text("The rest of the application"))

serve({ fetch: app.fetch, hostname: "127.0.0.1", port })
