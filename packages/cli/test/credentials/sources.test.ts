import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { inspect } from "node:util"
import { UnsecuredJWT } from "jose"
import { afterEach, expect, test, vi } from "vitest"
import { openBrowser } from "../../src/credentials/openBrowser.ts"
import { tokenCommand } from "../../src/credentials/tokenCommand.ts"
import { tokenFile } from "../../src/credentials/tokenFile.ts"
import { scratchFolder } from "./scratch.ts"

afterEach(() => void vi.useRealTimers())

test("a token file is read as editors save it, and again when it changes", async () => {
  const path = join(scratchFolder(), "token")
  const source = tokenFile(path)
  await expect(source.get()).rejects.toThrow("does not exist")
  writeFileSync(path, "\uFEFFfirst \r\n")
  expect(await source.get()).toBe("first")
  writeFileSync(path, "Bearer second")
  expect(await source.get()).toBe("Bearer second")
})

test.each([
  ["", "is empty"],
  ["planted\nmore", "one line"],
  [Buffer.from("\uFEFFplanted", "utf16le"), "UTF-8"],
])("a token file that holds no single credential is refused (%#)", async (content, cause) => {
  const path = join(scratchFolder(), "token")
  writeFileSync(path, content)
  await expect(tokenFile(path).get()).rejects.toThrow(cause)
})

const printing = (output: string) => {
  const log = join(scratchFolder(), "runs")
  const source = tokenCommand('printf x >> "$LOG"; printf "%s\\n" "$OUTPUT"', { LOG: log, OUTPUT: output })
  return { source, runs: () => readFileSync(log).length }
}

test("a command runs once for many callers, and again when its own value is refused", async () => {
  const { source, runs } = printing("opaque")
  expect(await Promise.all([source.get(), source.get()])).toEqual(["opaque", "opaque"])
  source.rejected("an older value")
  await source.get()
  expect(runs()).toBe(1)
  source.rejected("opaque")
  await source.get()
  expect(runs()).toBe(2)
})

const jwt = new UnsecuredJWT().setExpirationTime(new Date("2030-01-01T01:00:00Z")).encode()
const status = { token: "cluster", expirationTimestamp: "2030-01-01T01:00:00Z" }

test.each([
  ["a JWT", jwt, jwt],
  ["an ExecCredential", JSON.stringify({ kind: "ExecCredential", status }, null, 2), "cluster"],
])("a command runs again shortly before %s expires", async (_, output, token) => {
  const { source, runs } = printing(output)
  const seen = []
  for (const time of ["00:00:00", "00:59:00", "00:59:45"]) {
    vi.setSystemTime(`2030-01-01T${time}Z`)
    seen.push([await source.get(), runs()])
  }
  expect(seen).toEqual([1, 1, 2].map((count) => [token, count]))
})

test.each([
  ["echo planted; echo planted >&2; exit 3", "status 3"],
  ["echo '{\"token\": planted'", "ExecCredential"],
  ["echo planted; echo planted", "one line"],
  ["yes planted", "1 MiB"],
  ["read planted; true", "is empty"],
])("the failure of `%s` shows neither the command nor its output", async (command, cause) => {
  const source = tokenCommand(command, process.env)
  const error = await source.get().catch(inspect)
  expect(error).toContain(cause)
  expect(error + source.identity).not.toContain("planted")
})

test("BROWSER gets a web address as one argument, and nothing else", async () => {
  const BROWSER = join(scratchFolder(), "my browser")
  writeFileSync(BROWSER, '#!/bin/sh\nprintf "%s|%s" "$#" "$1" > "$0.opened"', { mode: 0o755 })
  const url = "http://127.0.0.1/?a=$(id)&b=`id`;c"
  expect(await openBrowser("file:///page", { BROWSER })).toBe(false)
  expect(await openBrowser(url, { BROWSER: `${BROWSER}.missing` })).toBe(false)
  expect(await openBrowser(url, { BROWSER })).toBe(true)
  await vi.waitFor(() => expect(readFileSync(`${BROWSER}.opened`, "utf8")).toBe(`1|${url}`), 10_000)
})
