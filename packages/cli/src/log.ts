import { messageOf, visible } from "@countersign/core"
import type { Loaded, Observer } from "@countersign/library"

export type Level = "info" | "warn" | "error"

/** Always to stderr, since on stdio the protocol has stdout. */
export type Log = (level: Level, message: string, fields?: object) => void

/** For a person, who reads it in their assistant's log. */
export const textLog: Log = (_, message, fields) =>
  void process.stderr.write(
    `countersign: ${visible(fields ? `${message} ${JSON.stringify(fields)}` : message)}\n`,
  )

export const jsonLog: Log = (level, message, fields) =>
  void process.stderr.write(
    `${JSON.stringify({ time: new Date().toISOString(), level, message, ...fields })}\n`,
  )

/** An audit event is one line of JSON on either transport, so that a program can read it. */
export const logObserver = (log: Log): Observer => ({
  onAudit: (event) => jsonLog("info", "audit", event),
  onDefect: (cause, where) =>
    log(
      "error",
      `A defect in ${where}: ${messageOf(cause)}`,
      cause instanceof Error ? { stack: cause.stack } : undefined,
    ),
})

export const loadedMessage = ({ baseUrl, tools, skipped }: Loaded): string =>
  `${tools} tools for ${baseUrl.href}. The credential goes to ${baseUrl.origin}.${skipped > 0 ? ` ${skipped} operations were skipped: countersign inspect says why.` : ""}`
