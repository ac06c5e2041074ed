import { createServer } from "node:http"
import { createCountersignHandler } from "countersign"
import { api, port } from "./api.js"

const mcp = createCountersignHandler({ ...api, path: "/mcp" })

createServer((request, response) => {
  mcp.node(request, response, () => response.end("The rest of the application"))
}).listen(port, "127.0.0.1")
