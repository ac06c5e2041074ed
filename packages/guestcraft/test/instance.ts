import type { Fetch, JsonObject } from "@countersign/library"
import { type ClientOptions, connectClient, type Target } from "@countersign/testing"
import { OpenApi } from "effect/http-api"
import { onTestFinished } from "vitest"
import { Api } from "../../hotel-api/src/contract/Api.ts"
import { createGuestCraftMcpServers, type GuestCraftServerOptions } from "../src/index.ts"

export const baseUrl = "https://hotel.example"
export const apiKey = "gc_test_key"

const TEXT = JSON.stringify(OpenApi.fromApi(Api))

/** The reference hotel's document, after an edit of its text. */
export const documentWith = (edit = (text: string) => text): JsonObject => JSON.parse(edit(TEXT))

export type Answer = (request: Request) => unknown

/** An instance with canned answers, by path below `/api/v1`. */
export function fakeInstance(answers: Record<string, Answer> = {}, document = documentWith()) {
  const requests: Array<Request> = []
  const routes: Record<string, Answer> = { "/openapi.json": () => document, ...answers }
  const fetch: Fetch = async (url, init) => {
    const request = new Request(url, init)
    requests.push(request)
    const answer = routes[new URL(url).pathname.replace(/.*\/api\/v1/, "")]
    const body: unknown = answer ? await answer(request) : page()
    return body instanceof Response ? body : Response.json(body)
  }
  return { fetch, requests }
}

export const page = (...data: Array<object>) => ({ data, next_cursor: null })

export async function connected(target: Target, options?: ClientOptions) {
  const client = await connectClient(target, options)
  onTestFinished(client.close)
  return client
}

export function assistantAt({ fetch }: { fetch: Fetch }, options: Partial<GuestCraftServerOptions> = {}) {
  const servers = createGuestCraftMcpServers({ baseUrl, apiKey, fetch, ...options })
  onTestFinished(() => servers.close())
  return connected(servers)
}
