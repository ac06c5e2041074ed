import { createCountersignHandler } from "countersign"
import express from "express"
import { api, port } from "./api.js"

const mcp = createCountersignHandler({ ...api, path: "/mcp" })

express()
  .use(express.json(), express.urlencoded())
  .use(mcp.node)
  .get("/", (_, response) => response.send("The rest of the application"))
  .listen(port, "127.0.0.1")
