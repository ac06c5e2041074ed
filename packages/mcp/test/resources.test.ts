import { makeToolset, type Tool } from "@countersign/core"
import fc from "fast-check"
import { expect, it } from "vitest"
import { resourcesBy } from "../src/index.ts"
import { makeShop } from "./http/shop.ts"

function argumentsAt(address: string, path: string) {
  const reader = makeShop().tools.find(({ endpoint }) => endpoint) as Required<Tool>
  const tool = { ...reader, endpoint: reader.endpoint && { ...reader.endpoint, address } }
  return resourcesBy()(makeToolset({ tools: [tool] })).callFor(`countersign://api${path}`)?.args.path
}

it("splits a URI among its variables as a greedy pattern would", () => {
  const addresses = fc.constantFrom("/{a}", "/{a}-{b}", "/x{a}--{b}x/{c}", "/{a}{b}-{c}-", "/-{a}-")
  const paths = fc.string({
    unit: fc.constantFrom("-", "-", "-", "x", "x", "/", "?"),
    maxLength: 10,
    size: "max",
  })
  const agrees = fc.property(addresses, paths, (address, path) => {
    const greedy = new RegExp(`^${address.replace(/\{(\w)\}/g, "(?<$1>[^/?#]+)")}$`).exec(`/${path}`)?.groups
    expect(argumentsAt(address, `/${path}`)).toEqual(greedy && { ...greedy })
  })
  fc.assert(agrees, { seed: 1, numRuns: 3000, examples: [["/x{a}--{b}x/{c}", "xx---xx/-"]] })
})

it("refuses a URI that a pattern would try in billions of ways", () => {
  expect(argumentsAt("/{a}-{b}-{c}-{d}/x", `/${"-".repeat(3000)}/y`)).toBeUndefined()
})
