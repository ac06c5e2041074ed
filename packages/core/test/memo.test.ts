import { expect, it } from "vitest"
import { singleFlight } from "../src/memo.ts"

it("singleFlight shares a run among those with its key, and keeps no outcome", async () => {
  let runs = 0
  const run = singleFlight(async (key: string) => {
    runs++
    if (key === "bad") throw new Error("refused")
    return `${key}${runs}`
  })
  expect(await Promise.all([run("a"), run("b"), run("a")])).toEqual(["a1", "b2", "a1"])
  expect(await run("a")).toBe("a3")
  await expect(run("bad")).rejects.toThrow("refused")
  await expect(run("bad")).rejects.toThrow("refused")
  expect(runs).toBe(5)
})
