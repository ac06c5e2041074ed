// Holds a preview, and then an undo, against what a real API holds.
import {
  atOnce,
  differences,
  fieldName,
  isObject,
  type Json,
  type JsonObject,
  printValue,
} from "@countersign/core"
import type { OneCallerOptions } from "@countersign/library"
import { Agent, request } from "undici"
import { expect } from "vitest"
import { connect, undoWith } from "./support.ts"

export interface Case {
  readonly tool: string
  readonly args: JsonObject
  /** Where to see what it did. */
  readonly at: string
  /** The preview's first words. */
  readonly says: string
  readonly shows?: ReadonlyArray<string>
  readonly after?: "known" | "uncertain"
  /** Whether the preview promises an undo. It is then made, and must bring back what was there. */
  readonly undoes?: boolean
}

/** What differs between any two answers, or after any write. */
const NOISE =
  /managedFields|resourceVersion|generation|request_id|_at$|^updated|_time$|metadata\.version$|^(last_)?commit|last_(committer|author)_date|_url$|^url$|_links|^milestone\.(open|closed)_issues/

const changed = (before: Json, after: Json) =>
  atOnce(differences(before, after))
    .map((one) => ({ ...one, field: fieldName(one.steps) }))
    .filter(({ field }) => !NOISE.test(field))

const printed = (value: Json | undefined) => (value === undefined ? "(absent)" : printValue(value, 2000))

export async function realApi(options: OneCallerOptions & { baseUrl: string }, authorization: string) {
  const dispatcher = new Agent({ connect: { ca: options.ca } })
  async function direct(method: string, path: string, body?: Json): Promise<Json> {
    const headers = { authorization, "content-type": "application/json" }
    const answer = await request(options.baseUrl + path, {
      method,
      headers,
      body: JSON.stringify(body),
      dispatcher,
    })
    const text = await answer.body.text()
    if (method === "GET" && answer.statusCode === 404) return null
    expect(answer.statusCode, text).toBeLessThan(300)
    return JSON.parse(text || "null")
  }
  const client = await connect({ ...options, credential: authorization.replace(/^\w+ /, "") })

  async function check({ tool, args, at, says, shows = [], after: claim, undoes = false }: Case) {
    const before = await direct("GET", at)
    const { text, structured } = await client.call(tool, args)
    expect(changed(before, await direct("GET", at))).toEqual([])
    for (const part of [`Action: ${says} (tool`, ...shows]) expect.soft(text).toContain(part)
    expect.soft(text).not.toContain("Warning")
    expect.soft(text).toContain(undoes ? "Can be undone" : "cannot undo")
    const claimed = text.includes("What will change:")
      ? "known"
      : text.includes("What is there now, and")
        ? "uncertain"
        : undefined
    expect.soft(claimed, text).toBe(claim)

    const done = await client.call(tool, { ...args, confirmation_token: structured.confirmation_token })
    expect(done.isError, done.text).toBe(false)
    const real = changed(before, await direct("GET", at))
    expect.soft(real, says).not.toEqual([])
    const rows: Array<string> =
      /^What (?:will change|is there now.*):\n((?: {2}.*\n)+)/m.exec(text)?.[1]?.match(/(?<=^ {2})\S.*/gm) ??
      []
    if (claim === "known") {
      const truth = real.map(({ field, before: old, after }) =>
        rows.includes(`${field}:`) ? `${field}:` : `${field}: ${printed(old)} -> ${printed(after)}`,
      )
      expect.soft(rows.toSorted(), says).toEqual(truth.sort())
    }
    if (claim === "uncertain") {
      const told = [...rows, ...(/^May be lost: (.*)/m.exec(text)?.[1]?.split(", ") ?? [])].join("\n")
      for (const { steps } of real.filter((one) => one.after === undefined && !isObject(one.before)))
        expect.soft(told, says).toContain(String(steps.at(-1)))
    }
    if (!undoes) return
    const undone = await undoWith(client, done)
    expect.soft(undone, says).toMatchObject({ irreversible: [], state: "succeeded" })
    expect.soft(changed(before, await direct("GET", at)), `${says}, undone`).toEqual([])
  }

  return {
    ...client,
    direct,
    checkAll: async (cases: ReadonlyArray<Case>) => {
      for (const one of cases) await check(one)
    },
  }
}
