import { gzipSync } from "node:zlib"

export const KB = 1000
export const MB = 1000 * KB

export const range = (length, make) => Array.from({ length }, (_, n) => make(n))

/** About 200 bytes as JSON. */
export const ITEM_BYTES = 200
export const item = (n) => ({
  id: `item-${n}`,
  name: `Item ${n}`,
  status: n % 3 ? "open" : "closed",
  price: (n % 1000) + 0.25,
  owner: { id: n % 97, login: `user-${n % 97}` },
  secret: `code-${n}`,
  note: 'A sample "note", as long as a short comment, from a café.',
})

/** The items that fill this many bytes. */
export const items = (bytes) => range(bytes / ITEM_BYTES, item)

export const BIG_INTEGER = "9007199254740993"

export const asJson = (text) => ({ headers: { "content-type": "application/json" }, body: Buffer.from(text) })
const list = (bytes) => asJson(JSON.stringify({ items: items(bytes) }))

/** The kinds of answer, each as a function of its size. */
export const ANSWERS = {
  list,
  map: (bytes) => asJson(JSON.stringify(Object.fromEntries(items(bytes).map((one) => [one.id, one])))),
  text: (bytes) => ({ headers: { "content-type": "text/csv" }, body: Buffer.alloc(bytes, "item-0,open\n") }),
  gzip(bytes) {
    const { headers, body } = list(bytes)
    return { headers: { ...headers, "content-encoding": "gzip" }, body: gzipSync(body, { level: 1 }) }
  },
  integers: (bytes) => asJson(JSON.stringify({ items: items(bytes) }).replace(/"item-\d+"/g, BIG_INTEGER)),
  /** It repeats the caller's credential, which has to be taken out. */
  echo: (bytes, credential) => asJson(JSON.stringify({ id: credential, items: items(bytes) })),
}
