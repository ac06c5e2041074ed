import { setTimeout } from "node:timers/promises"
import {
  completable,
  type ContentBlock,
  McpServer,
  ResourceTemplate,
  type ServerNotifier,
} from "@modelcontextprotocol/server"
import { z } from "zod"
import type { OwnServer } from "../../src/index.ts"
import { addQuestions, states } from "./questions.ts"

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
const SILENCE = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA="

const text = (words: string): ContentBlock => ({ type: "text", text: words })
const image: ContentBlock = { type: "image", data: PIXEL, mimeType: "image/png" }
const embedded = (uri: string): ContentBlock => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: "Embedded." },
})
const about = { description: "For the conformance suite." }
const done = { content: [text("Done.")] }

function addTools(server: McpServer, notify: ServerNotifier) {
  const fixed: Record<string, Array<ContentBlock>> = {
    simple_text: [text("This is a simple text response for testing.")],
    image_content: [image],
    audio_content: [{ type: "audio", data: SILENCE, mimeType: "audio/wav" }],
    embedded_resource: [embedded("test://embedded-resource")],
    multiple_content_types: [text("Several kinds:"), image, embedded("test://mixed-content-resource")],
  }
  for (const [name, content] of Object.entries(fixed))
    server.registerTool(`test_${name}`, about, () => ({ content }))
  server.registerTool("test_error_handling", about, () => ({ content: [text("It failed.")], isError: true }))
  server.registerTool("test_tool_with_progress", about, async ({ mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken
    for (const progress of [0, 50, 100]) {
      if (progressToken !== undefined)
        await mcpReq.notify({
          method: "notifications/progress",
          params: { progressToken, progress, total: 100 },
        })
      await setTimeout(20)
    }
    return done
  })
  for (const name of ["test_tool_with_logging", "test_logging_tool"]) {
    server.registerTool(name, about, async ({ mcpReq }) => {
      for (const step of ["Started", "Working", "Finished"])
        await mcpReq.log("info", step).then(() => setTimeout(20))
      return done
    })
  }
  server.registerTool("test_trigger_tool_change", about, () => (notify.toolsChanged(), done))
  server.registerTool("test_trigger_prompt_change", about, () => (notify.promptsChanged(), done))
}

function addResources(server: McpServer) {
  for (const name of ["static-text", "watched-resource"]) {
    server.registerResource(name, `test://${name}`, about, ({ href: uri }) => ({
      contents: [{ uri, mimeType: "text/plain", text: "Static." }],
    }))
  }
  server.registerResource("binary", "test://static-binary", about, ({ href: uri }) => ({
    contents: [{ uri, mimeType: "image/png", blob: PIXEL }],
  }))
  const template = new ResourceTemplate("test://template/{id}/data", { list: undefined })
  server.registerResource("template", template, about, ({ href: uri }, { id }) => ({
    contents: [{ uri, mimeType: "application/json", text: JSON.stringify({ id }) }],
  }))
  server.server.setRequestHandler("resources/subscribe", () => ({}))
  server.server.setRequestHandler("resources/unsubscribe", () => ({}))
}

function addPrompts(server: McpServer) {
  const prompt = (...blocks: Array<ContentBlock>) => ({
    messages: blocks.map((content) => ({ role: "user" as const, content })),
  })
  server.registerPrompt("test_simple_prompt", about, () => prompt(text("A simple prompt.")))
  server.registerPrompt("test_prompt_with_image", about, () => prompt(image, text("Describe it.")))
  server.registerPrompt(
    "test_prompt_with_arguments",
    { ...about, argsSchema: z.object({ arg1: completable(z.string(), () => ["one"]), arg2: z.string() }) },
    ({ arg1, arg2 }) => prompt(text(`arg1='${arg1}', arg2='${arg2}'`)),
  )
  server.registerPrompt(
    "test_prompt_with_embedded_resource",
    { ...about, argsSchema: z.object({ resourceUri: z.string() }) },
    ({ resourceUri }) => prompt(embedded(resourceUri), text("Summarise it.")),
  )
}

/** An application's own server, with what the official suite asks for by name. */
export const fixture: OwnServer = ({ notify }) => {
  const server = new McpServer(
    { name: "conformance", version: "1" },
    {
      capabilities: { logging: {}, resources: { subscribe: true } },
      requestState: { verify: (state, context) => states.verify(state, context) },
    },
  )
  addTools(server, notify)
  addResources(server)
  addPrompts(server)
  addQuestions(server)
  return server
}
