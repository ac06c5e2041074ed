import type { Readable, Writable } from "node:stream"
import { isObject, parseMessage } from "@countersign/core"
import { type JSONRPCMessage, ProtocolErrorCode } from "@modelcontextprotocol/server"
import { printMessage } from "../printMessage.ts"
import { printedTools } from "../toolList.ts"
import { splitLines } from "./lines.ts"

const MAX_MESSAGE_BYTES = 16 * 1024 * 1024

const ID = String.raw`"id"\s*:\s*(-?\d+|"[^"\\]*")`
const PLAIN_MEMBER = String.raw`\s*"\w+"\s*:\s*"[^"]*"\s*`
const ID_AT_HEAD = new RegExp(String.raw`^\s*\{(?:${PLAIN_MEMBER},)*\s*${ID}`)
const ID_AT_TAIL = new RegExp(String.raw`${ID}\s*(?:,${PLAIN_MEMBER})*\}\s*$`)

/** JSON-RPC messages, one to a line. */
export interface Wire {
  send(message: JSONRPCMessage): void
  /** Answers a line that is no request that we can serve. */
  refuse(id: unknown, code: number, message: string): void
  /** Stops reading, and waits until what was sent has left. */
  close(): Promise<void>
}

export function openWire(input: Readable, output: Writable, onMessage: (message: unknown) => void): Wire {
  const refuse: Wire["refuse"] = (id, code, message) => {
    const known = typeof id === "string" || typeof id === "number" ? id : undefined
    send({ jsonrpc: "2.0", id: known, error: { code, message } })
  }

  function send(message: JSONRPCMessage): void {
    const result = "result" in message ? message.result : undefined
    const tools = isObject(result) && Array.isArray(result.tools) ? printedTools(result.tools) : undefined
    if (!tools) return void output.write(`${printMessage(message)}\n`)
    const rest = JSON.stringify({ ...message, result: { ...result, tools: 0 } })
    const at = rest.indexOf('"tools":0') + '"tools":'.length
    output.cork()
    for (const part of [rest.slice(0, at), tools, `${rest.slice(at + 1)}\n`]) output.write(part)
    output.uncork()
  }

  const onData = splitLines(MAX_MESSAGE_BYTES, {
    onLine(line) {
      let message: unknown
      try {
        message = parseMessage(line)
      } catch {
        if (line.trim() !== "")
          refuse(undefined, ProtocolErrorCode.ParseError, "Parse error: the line is not JSON")
        return
      }
      onMessage(message)
    },
    onOverflow(head, tail) {
      const id = (ID_AT_HEAD.exec(head) ?? ID_AT_TAIL.exec(tail))?.[1]
      const message = `The message is over the limit of ${MAX_MESSAGE_BYTES >> 20} MiB, so nothing was done. Send smaller arguments.`
      refuse(
        id?.startsWith('"') ? id.slice(1, -1) : id && Number(id),
        ProtocolErrorCode.InvalidRequest,
        message,
      )
    },
  })

  input.on("data", onData)
  return {
    send,
    refuse,
    close() {
      input.off("data", onData).pause()
      return new Promise((resolve) => output.write("", () => resolve()))
    },
  }
}
