import type { Fetch } from "@countersign/library"

/** A request as the API got it. */
export interface Received {
  readonly method: string
  readonly url: string
  /** With its query, as it was written. */
  readonly path: string
  readonly headers: Readonly<Record<string, string>>
  readonly bytes: Uint8Array
  readonly text: string
}

/** A `Response`, or any other value to answer as JSON. */
export type Respond = (request: Received) => unknown

/** An API in memory, which records the requests that it gets. */
export interface FakeApi {
  readonly baseUrl: string
  /** Give it as the `fetch` option. */
  readonly fetch: Fetch
  readonly requests: ReadonlyArray<Received>
}

/** An API in this process that records what it is sent. */
export function fakeApi(respond: Respond = () => ({ ok: true })): FakeApi {
  const requests: Array<Received> = []
  const fetch: Fetch = async (url, init) => {
    const bytes = new Uint8Array(await new Response(init.body).arrayBuffer())
    const received = {
      method: init.method ?? "GET",
      url,
      path: url.slice(new URL(url).origin.length),
      headers: Object.fromEntries(new Headers(init.headers)),
      bytes,
      text: new TextDecoder().decode(bytes),
    }
    requests.push(received)
    const answer = await respond(received)
    return answer instanceof Response ? answer : Response.json(answer ?? null)
  }
  return { baseUrl: "https://api.test", fetch, requests }
}
