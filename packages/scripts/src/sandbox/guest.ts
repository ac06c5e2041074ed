import type { Link, Reference } from "@countersign/core"
import type { Answer } from "./messages.ts"

/** A script's only ways out. */
export interface Host {
  call(id: number, name: string, args: string, links: string, stack: string): void
  log(text: string): void
  returned(text: string | undefined, returns: string): void
  failed(message: string, stack: string): void
}

export interface Guest {
  start(script: () => Promise<unknown>): void
  answer(id: number, kind: Answer["kind"], text: string): void
  /** Called when the script has nothing left to wait for. */
  finish(): void
}

/**
 * Gives a script its `api` and `console`. This function runs inside the VM, from its own source text, so it can use
 * nothing from outside itself. It is no guard: the server checks all that comes out.
 */
export function guest(host: Host): Guest {
  interface Placeholder extends Reference {
    /** Where the script read it. */
    readonly origin: Error
    isUsed: boolean
  }
  interface Waiting {
    readonly origin: Error
    readonly resolve: (value: unknown) => void
    readonly reject: (error: Error) => void
  }

  const { parse, stringify } = JSON
  const placeholders = new Map<unknown, Placeholder>()
  const waiting = new Map<number, Waiting>()
  let outcome: { readonly value: unknown } | undefined
  let [calls, isPrinting] = [0, false]

  const labelOf = ({ step, field }: Reference) =>
    `{step ${step}${field.length > 0 ? ": " : ""}${field.join(".")}}`

  function fail(error: unknown): void {
    if (error instanceof Error) host.failed(`${error.name}: ${error.message}`, error.stack ?? "")
    else host.failed(`The script threw ${shown(error)}`, "")
  }

  function misuse(placeholder: Placeholder, origin = new Error()): Error {
    const message =
      `${labelOf(placeholder)} is not known until the plan runs, so it cannot be tested, computed with or put into text. ` +
      "It can only be a whole argument of a later write, or be returned. The plan stops by itself at a write that fails."
    host.failed(message, origin.stack ?? "")
    return new TypeError(message)
  }

  function placeholderFor(step: number, field: ReadonlyArray<string>): unknown {
    const own: Placeholder = { step, field, origin: new Error(), isUsed: field.length === 0 }
    const refuse = () => {
      throw misuse(own)
    }
    // A function, so that calling one of its fields is noticed too.
    const proxy = new Proxy(() => {}, {
      get(_, key) {
        if (key === "then" || (key === "toJSON" && isPrinting)) return undefined
        if (typeof key === "symbol" || key === "toJSON") return refuse()
        own.isUsed = true
        return placeholderFor(step, [...field, key])
      },
      apply: refuse,
      has: refuse,
      ownKeys: refuse,
      set: refuse,
    })
    placeholders.set(proxy, own)
    return proxy
  }

  /** The value as JSON text, with a label for each placeholder. Each is added to `found`, with its place. */
  function printed(whole: unknown, found?: Array<Link>): string | undefined {
    const places = new Map<unknown, Link["at"]>()
    isPrinting = true
    try {
      return stringify(whole, function (this: unknown, key, value: unknown) {
        if (typeof value === "bigint") return String(value)
        // JSON would make it null, which clears a field.
        if (typeof value === "number" && !Number.isFinite(value) && found)
          throw new TypeError(`${key || "The value"} is ${value}, which JSON cannot hold.`)
        if (typeof value !== "object" && typeof value !== "function") return value
        const outer = places.get(this)
        const at = outer ? [...outer, Array.isArray(this) ? Number(key) : key] : []
        const placeholder = placeholders.get(value)
        if (placeholder) {
          placeholder.isUsed ||= found !== undefined
          found?.push({ at, step: placeholder.step, field: placeholder.field })
          return labelOf(placeholder)
        }
        if (value instanceof Promise && found)
          throw new TypeError(`${at.join(".") || "The value"} is a Promise: await it.`)
        const plain =
          value instanceof Map
            ? Object.fromEntries(value)
            : value instanceof Set
              ? [...value]
              : value instanceof Error
                ? Object.assign({ message: value.message }, value)
                : value
        places.set(plain, at)
        return plain
      })
    } finally {
      isPrinting = false
    }
  }

  const shown = (value: unknown) => (typeof value === "string" ? value : (printed(value) ?? String(value)))

  function call(name: string, args: unknown = {}, ...surplus: Array<unknown>): Promise<unknown> {
    const origin = new Error()
    return new Promise((resolve, reject) => {
      if (surplus.length > 0)
        throw new TypeError(`api.${name} takes one object, such as {path, query, body, pages}.`)
      const links: Array<Link> = []
      const text = printed(args, links) ?? "null"
      waiting.set(++calls, { origin, resolve, reject })
      host.call(calls, name, text, stringify(links), origin.stack ?? "")
    })
  }

  const log = (...values: Array<unknown>) => host.log(values.map(shown).join(" "))
  const api = new Proxy(
    {},
    {
      get: (_, name) =>
        typeof name === "string" && name !== "then" ? call.bind(undefined, name) : undefined,
    },
  )
  Object.assign(globalThis, {
    api,
    console: { log, info: log, warn: log, error: log, debug: log },
    structuredClone: (value: unknown): unknown => parse(stringify(value)),
  })

  return {
    start: (script) => void script().then((value) => (outcome = { value }), fail),
    answer(id, kind, text) {
      const { origin, resolve, reject } = waiting.get(id) as Waiting
      waiting.delete(id)
      if (kind === "body") resolve(parse(text))
      else if (kind === "step") resolve(placeholderFor(Number(text), []))
      else if (kind === "error") reject(Object.assign(origin, parse(text)))
      else host.failed(text, origin.stack ?? "")
    },
    finish() {
      try {
        if (!outcome) return host.failed("The script waits for a promise that nothing will settle.", "")
        const returns: Array<Link> = []
        const text = printed(outcome.value, returns)
        const unused = [...placeholders.values()].find(({ isUsed }) => !isUsed)
        if (unused) misuse(unused, unused.origin)
        else host.returned(text, stringify(returns.map(({ step, field }) => ({ step, field }))))
      } catch (error) {
        fail(error)
      }
    },
  }
}
