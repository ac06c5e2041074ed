import type { Tool } from "@countersign/core"
import { expect, it } from "vitest"
import { suppliersAmong } from "../src/tools/suppliers.ts"

function toolOf(route: string): Tool {
  const [method, path] = route.split(" ")
  return { name: route, effect: method === "GET" ? "read" : "undeclared", endpoint: { method, path } } as Tool
}

const suppliersOf = suppliersAmong(
  [
    "GET /orgs/{org}/repos",
    "GET /user/repos",
    "GET /issues",
    "GET /repos/{o}/{r}/issues",
    "POST /orders/search",
    "POST /keys",
    "GET /teams/{team}/hooks",
  ].map(toolOf),
)

it.each([
  ["PATCH /repos/{owner}/{repo}/issues/{n}", { repo: "GET /user/repos", n: "GET /repos/{o}/{r}/issues" }],
  ["GET /orders/{n}", { n: "POST /orders/search" }],
  ["DELETE /keys/{n}", undefined],
  ["DELETE /repos/x/hooks/{n}", undefined],
])("names the lists that give the values of %s, but for one that is fixed", (route, expected) => {
  expect(suppliersOf(toolOf(route), ["repo", "n"])).toEqual(expected)
})
