// Which reads tell what a write acts on.
import {
  atOnce,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  valueAt,
  valueOf,
} from "@countersign/core"
import { listOf, objectOf } from "../model/loose.ts"
import { listPathsIn } from "../model/paging/signs.ts"
import { answerOf } from "../model/responses.ts"
import type { Write } from "../tool/write.ts"
import type { Reading } from "./read.ts"
import { type Address, addressOf, isItem, itemReaderOf, parentReaderOf, readerAt, shapeOf } from "./routes.ts"
import { Shape } from "./schemas.ts"
import { isNamed, isScalar } from "./Thing.ts"

export interface Place {
  /** The GET of the path itself, if it gives what the write acts on. */
  readonly own?: Address | undefined
  /** The GET of the nearest item above. */
  readonly parent?: Address | undefined
  /** Whether it is a POST that adds to a collection. */
  readonly adds: boolean
}

const ITEMS = /^(items|data|results?|values?|records|entries|content|list)$/i

/** In a git host's API a file is written to a `branch`, and read from a `ref`. */
export function branchOf({ args }: Write): JsonObject {
  const branch = memberOf(args.body, "branch")
  return isScalar(branch) ? { branch } : {}
}

export function placeOf(write: Write): Place {
  const { api, operation } = write
  const { method, effect } = operation
  const shape = shapeOf(operation)
  const [reader, parent] = [readerAt(api, shape), parentReaderOf(api, shape)]
  const gives = new Shape(api.document, reader && answerOf(api.document, reader).schema)
  const isListed =
    gives.says("type") === "array" || gives.declares("items") || itemReaderOf(api, shape) !== undefined
  const adds =
    method === "POST" &&
    !isItem(shape) &&
    (effect === "create" || isListed || "201" in objectOf(operation.source.responses))
  const { branch } = branchOf(write)
  const more = { "query.ref": branch, "query.branch": branch }
  return {
    own: reader && !adds ? addressOf(api, write, reader, more) : undefined,
    parent: parent && addressOf(api, withoutOptions(write), parent),
    adds,
  }
}

/** A query speaks of the one write, so another call gets only what it cannot do without, or what `read` takes too. */
export function withoutOptions({ operation, args }: Address, read?: Address): Address {
  const kept = operation.parameters
    .filter(
      (one) => one.in === "query" && (one.required || memberOf(read?.args.query, one.name) !== undefined),
    )
    .map(({ name }) => [name, memberOf(args.query, name)])
  return { operation, args: { ...args, query: Object.fromEntries(kept) } }
}

/** The items of a reading that is of a collection. */
export function itemsIn(
  { api, operation }: Write,
  { value, sample, reply }: Reading,
): ReadonlyArray<Json> | undefined {
  const [answer, whole] = sample !== undefined && reply ? [sample, valueOf(reply)] : [value, value]
  if (isList(whole)) return whole
  if (!isObject(answer) || isNamed(answer)) return undefined
  const shape = shapeOf(operation)
  const [path] = atOnce(listPathsIn(answer))
  const name = path?.at(-1) ?? ""
  const holdsItems = ITEMS.test(name) || shape.endsWith(`/${name}`) || itemReaderOf(api, shape) !== undefined
  return path && holdsItems ? listOf(valueAt(whole, path)) : undefined
}
