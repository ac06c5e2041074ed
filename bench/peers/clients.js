// Clients that replay what a real assistant sent. Only the id, the progress token, the tool and its arguments change.
import { readFileSync } from "node:fs"
import { Agent, request as httpRequest } from "node:http"
import { setTimeout as sleep } from "node:timers/promises"
import { fileAt, TOKEN } from "./servers.js"

export const ASSISTANTS = JSON.parse(readFileSync(fileAt("../../packages/mcp/test/assistants.json"), "utf8"))

/** What the assistant sent on one transport, as `{ headers, message }`. */
export const recordingOf = (assistant, transport) =>
  transport === "http" ? assistant.http : assistant.stdio.map((message) => ({ message }))

export function revisionOf([
  {
    message: { params },
  },
]) {
  return params.protocolVersion ?? params._meta["io.modelcontextprotocol/protocolVersion"]
}

function onLines(stream, handle) {
  let partial = ""
  stream.setEncoding("utf8").on("data", (chunk) => {
    const lines = chunk.split("\n")
    lines[0] = partial + lines[0]
    partial = lines.pop()
    for (const line of lines) if (line.trim()) handle(line)
  })
}

/** Pairs answers with requests. An answer's `at` is taken before it is parsed. */
function mailbox(server) {
  const waiting = new Map()
  let failure
  function fail(error) {
    failure ??= error
    for (const { reject } of waiting.values()) reject(failure)
  }
  void server.ended.then(fail)
  return {
    fail,
    answerTo: (id) =>
      new Promise((resolve, reject) => (failure ? reject(failure) : waiting.set(id, { resolve, reject }))),
    receive(text) {
      const at = performance.now()
      const { id, method, ...answer } = JSON.parse(text)
      if (method) return
      waiting.get(id).resolve({ ...answer, at })
      waiting.delete(id)
    },
  }
}

function overStdio({ child }, { receive }) {
  onLines(child.stdout, receive)
  return { send: (message) => void child.stdin.write(`${JSON.stringify(message)}\n`) }
}

/** Reads an answer as JSON, as an event stream, or from the GET stream of a server that keeps sessions. */
function overHttp({ port }, { receive, fail }) {
  const agent = new Agent({ keepAlive: true })
  let session

  function read(response) {
    response.on("error", fail)
    if (response.headers["content-type"]?.includes("event-stream"))
      return onLines(response, (line) => /^data: *\S/.test(line) && receive(line.slice("data:".length)))
    let text = ""
    response.setEncoding("utf8").on("data", (chunk) => (text += chunk))
    response.on("end", () => {
      if (response.statusCode === 200) receive(text)
      else if (response.statusCode !== 202)
        fail(new Error(`HTTP ${response.statusCode}: ${text.slice(0, 200)}`))
    })
  }

  const send = (message, recorded, token) =>
    new Promise((resolve) => {
      const headers = {
        ...recorded,
        authorization: `Bearer ${token}`,
        ...(session && { "mcp-session-id": session }),
      }
      if (headers["mcp-name"]) headers["mcp-name"] = message.params.name
      const options = { host: "127.0.0.1", port, path: "/mcp", method: message ? "POST" : "GET", headers }
      httpRequest({ ...options, agent: message ? agent : false }, (response) => {
        session ??= response.headers["mcp-session-id"]
        read(response.on("close", resolve))
      })
        .on("error", (error) => resolve(fail(error)))
        .end(message && JSON.stringify(message))
    })

  async function listen() {
    if (!session) return
    void send(undefined, { accept: "text/event-stream" }, TOKEN)
    await sleep(200)
  }
  return { send, listen, rest: () => agent.destroy() }
}

/** Makes the recorded handshake. */
export async function connectAs(recording, server) {
  const box = mailbox(server)
  const transport = (server.port ? overHttp : overStdio)(server, box)
  const recorded = new Map(recording.map((one) => [one.message.method, one]))
  let lastId = 0

  async function request(method, given = {}, token = TOKEN) {
    const { message, headers } = recorded.get(method)
    const [id, params] = [++lastId, { ...message.params, ...given }]
    const progressToken = params._meta?.progressToken
    if (progressToken !== undefined)
      params._meta = {
        ...params._meta,
        progressToken: typeof progressToken === "number" ? id : `${progressToken}${id}`,
      }
    // It waits until its connection is free again, so that one caller never holds two.
    const [answer] = await Promise.all([
      box.answerTo(id),
      transport.send({ ...message, id, params }, headers, token),
    ])
    if (!answer.result) throw new Error(`${method} failed: ${JSON.stringify(answer.error)}`)
    return answer
  }

  await request(recording[0].message.method)
  await transport.listen?.()
  const initialized = recorded.get("notifications/initialized")
  if (initialized) await transport.send(initialized.message, initialized.headers, TOKEN)
  return { request, rest: transport.rest }
}
