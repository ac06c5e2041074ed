// Views of JSON whose members are converted each time that they are read, and never before.
import { type Json, type JsonObject, memberOf } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"

export const lazyList = <A>(list: ReadonlyArray<Json>, convert: (item: Json) => A): ReadonlyArray<A> =>
  new Proxy<Array<A>>([], {
    get(empty, key) {
      if (key === "length") return list.length
      return typeof key === "string" && Object.hasOwn(list, key)
        ? convert(list[Number(key)] ?? null)
        : Reflect.get(empty, key)
    },
  })

export class LazyMap<A> implements ReadonlyMap<string, A> {
  readonly #object: JsonObject
  readonly #convert: (member: Json) => A

  constructor(object: JsonObject, convert: (member: Json) => A) {
    this.#object = object
    this.#convert = convert
  }

  get size(): number {
    return [...this.keys()].length
  }

  has(key: string): boolean {
    return typeof key === "string" && memberOf(this.#object, key) !== undefined
  }

  get(key: string): A | undefined {
    return this.has(key) ? this.#convert(this.#object[key] ?? null) : undefined
  }

  *keys(): MapIterator<string> {
    for (const key of keysOf(this.#object)) if (this.get(key) !== undefined) yield key
  }

  *values(): MapIterator<A> {
    for (const [, value] of this) yield value
  }

  *entries(): MapIterator<[string, A]> {
    for (const key of this.keys()) yield [key, this.#convert(this.#object[key] ?? null)]
  }

  forEach(visit: (value: A, key: string, map: ReadonlyMap<string, A>) => void): void {
    for (const [key, value] of this) visit(value, key, this)
  }

  [Symbol.iterator](): MapIterator<[string, A]> {
    return this.entries()
  }
}
