import { messageOf, visible } from "@countersign/core"
import type { Loaded, Observer } from "@countersign/library"

export type Severity = "info" | "warn" | "error"

/** Extra fields of a log line. They cannot replace its time, level or message. */
type Fields = Readonly<Record<string, unknown>> & Partial<Record<"time" | "level" | "message", never>>

/** Always to stderr, since on stdio the protocol has stdout. */
export type Log = (level: Severity, message: string, fields?: Fields) => void

/** For a person, who reads it in their assistant's log. */
export const textLog: Log = (_, message, fields) =>
  void process.stderr.write(
    `countersign: ${visible(fields ? `${message} ${JSON.stringify(fields)}` : message)}\n`,
  )

type Line = readonly [time: number, ...Parameters<Log>]

const jsonLine = ([time, level, message, fields]: Line): string =>
  `${JSON.stringify({ time: new Date(time).toISOString(), level, message, ...fields })}\n`

const BATCH_MS = 100
/** If nobody reads the log, batched lines are dropped past this, so that they cannot fill the memory. */
const MAX_UNREAD_BYTES = 8 * 1024 * 1024
let batch: Array<Line> = []

export function flushLog(): void {
  if (batch.length > 0 && process.stderr.writableLength < MAX_UNREAD_BYTES)
    process.stderr.write(batch.map(jsonLine).join(""))
  batch = []
}

export const jsonLog: Log = (level, message, fields) => {
  flushLog()
  process.stderr.write(jsonLine([Date.now(), level, message, fields]))
}

/** For the line of each request, where a write of its own would slow every call. */
export const batchedLog: Log = (level, message, fields) => {
  if (batch.length === 0) setTimeout(flushLog, BATCH_MS).unref()
  batch.push([Date.now(), level, message, fields])
}

/** An audit event is one line of JSON on either transport, so that a program can read it. */
export const logObserver = (log: Log): Observer => ({
  onAudit: ({ level: confirmationLevel, ...event }) =>
    jsonLog("info", "audit", { ...event, confirmationLevel }),
  onNotice: (message) => log("warn", message),
  onDefect: (cause, where, requestId) =>
    log("error", `A defect in ${where}: ${messageOf(cause)}`, {
      requestId,
      stack: cause instanceof Error ? cause.stack : undefined,
    }),
})

export const loadedMessage = ({ api, baseUrl, tools, skipped, warning }: Loaded): string =>
  `${api ? `${api}: ` : ""}${tools} tools for ${baseUrl.href}. The credential goes to ${baseUrl.origin}.${skipped > 0 ? ` ${skipped} operations were skipped: countersign inspect says why.` : ""}${warning ? ` ${warning}` : ""}`
