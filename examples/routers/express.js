import { createCountersignHandler } from "countersign"
import express from "express"
import { api, port } from "./api.js"

const mcp = createCountersignHandler(api)

express()
  .use(express.json())
  .all("/mcp", mcp.node)
  .get("/", (_, response) => response.send("The rest of the application"))
  .listen(port, "127.0.0.1")
