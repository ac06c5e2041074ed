// A write's body, laid beside what the GET of the same path gives.
import {
  distinctBy,
  entriesOf,
  filterInSteps,
  isList,
  isObject,
  isTooLargeToCompare,
  type Json,
  mapInSteps,
  MAX_DEPTH,
  memberOf,
  type Steps,
  valueAt,
} from "@countersign/core"
import { listOf, objectOf, textsOf } from "../model/loose.ts"
import type { Operation } from "../model/Operation.ts"
import { pointerTo, stepsOfPointer } from "../model/paths.ts"
import { answerOf } from "../model/responses.ts"
import type { Write } from "../tool/write.ts"
import { type FieldPath, leavesOf, valuesAlong } from "./FieldPath.ts"
import { bodyShapeOf, isKubernetes, isObserved, mediaTypeOf, Shape } from "./schemas.ts"
import { isApisOwn, isScalar, wrapperOf } from "./Thing.ts"

/**
 * What a body means. The first two are standards, and `replace` is a PUT of what the GET gives. Of the others only
 * the API knows: `fields` is a plain PATCH, and `whole` a PUT or a POST that may or may not keep what it leaves out.
 */
export type Meaning = "json-patch" | "merge-patch" | "replace" | "strategic" | "fields" | "whole"

/** How an answer of the GET becomes a value in the form of the body. */
export interface View {
  /** The key of the answer that holds the thing. */
  readonly from?: string | undefined
  /** The key of the body that holds it. */
  readonly into?: string | undefined
  /** For each field that the answer gives as objects, the member by which the body refers to one. */
  readonly references?: Readonly<Record<string, string>> | undefined
}

export interface Edit {
  readonly meaning: Meaning
  readonly body: Json
  readonly view: View
  /** What is there now, in the form of the body. */
  readonly base: Json
  /** The places that the body speaks of. A list is one place, since its items shift. */
  readonly sent: ReadonlyArray<FieldPath>
  /** The places that hold something now, and that the write may empty by leaving them out. */
  readonly omitted: ReadonlyArray<FieldPath>
  readonly takes: Shape
  readonly gives: Shape
}

export function viewed(answer: Json, { from, into, references = {} }: View): Json {
  const thing = from === undefined ? answer : (memberOf(answer, from) ?? null)
  const base = into === undefined ? thing : { [into]: thing }
  if (!isObject(base) || Object.keys(references).length === 0) return base
  const referred = Object.entries(references).map(([field, member]) => {
    const refer = (value: Json) => memberOf(value, member) ?? value
    const value = memberOf(base, field)
    return [field, isList(value) ? value.map(refer) : value && refer(value)]
  })
  return { ...base, ...Object.fromEntries(referred) }
}

/** The answer with this value in place of what `viewed` gives of it. */
export function unviewed(answer: Json, { from, into }: View, base: Json): Json {
  const thing = into === undefined ? base : (memberOf(base, into) ?? null)
  return from === undefined ? thing : { ...objectOf(answer), [from]: thing }
}

const TEXT_REFERENCES = ["login", "username", "name", "slug", "key", "id"]

/** As in `milestone: 3` or `assignees: ["ann"]`, where the answer gives the milestone and the users. */
function* referencesOf(base: Json, body: Json, takes: Shape, gives: Shape): Steps<Record<string, string>> {
  const found = yield* mapInSteps(entriesOf(objectOf(body)), ([field, sent]) => {
    const steps = isList(sent) ? [field, 0] : [field]
    const [example, held] = [body, base].map((value) => valueAt(value, steps.map(String)))
    const type = textsOf(takes.at(steps).says("type")).find((one) => one !== "null") ?? typeof example
    const members =
      type === "string" ? TEXT_REFERENCES : type === "number" || type === "integer" ? ["id"] : []
    const member = members.find((name) => isScalar(memberOf(held, name)) || gives.at(steps).declares(name))
    return member ? [[field, member]] : []
  })
  return Object.fromEntries(found.flat())
}

const pointersIn = (patch: Json): Array<FieldPath> =>
  listOf(patch).flatMap((one) =>
    [memberOf(one, "path"), memberOf(one, "from")]
      .filter((at) => at !== undefined)
      .map((at) => stepsOfPointer(at).slice(0, MAX_DEPTH)),
  )

function placementOf(answer: Json, body: Json, isJsonPatch: boolean): View {
  const from = wrapperOf(answer)
  if (isList(answer) && isObject(body)) {
    const lists = entriesOf(body).filter(([, member]) => isList(member))
    return { into: lists.length === 1 ? lists[0]?.[0] : undefined }
  }
  // What looked like a wrapper is the thing's only field.
  if (from === undefined || (Object.keys(objectOf(answer)).length === 1 && isScalar(memberOf(body, from))))
    return {}
  const repeatsWrapper = isJsonPatch
    ? pointersIn(body).some(([first]) => first === from)
    : isObject(memberOf(body, from))
  return { from, into: repeatsWrapper && valueAt(answer, [from, from]) === undefined ? from : undefined }
}

function meaningOf(write: Write, isSameSchema: boolean): Meaning {
  const type = mediaTypeOf(write)
  if (type.includes("json-patch")) return "json-patch"
  if (/strategic-merge|apply-patch/.test(type)) return "strategic"
  if (type.includes("merge-patch")) return "merge-patch"
  if (write.operation.method === "PATCH") return "fields"
  return write.operation.method === "PUT" && isSameSchema ? "replace" : "whole"
}

function upToList(base: Json, steps: FieldPath): FieldPath {
  const list = valuesAlong(base, steps).findIndex(isList)
  return list < 0 ? steps : steps.slice(0, list)
}

/** A directive such as `$retainKeys` speaks of the whole object that holds it. */
function upToDirective(steps: FieldPath): FieldPath {
  const directive = steps.findIndex((step) => step.startsWith("$"))
  return directive < 0 ? steps : steps.slice(0, directive)
}

/** The places that hold something now, and that a body of this meaning could have kept by sending them. */
function leftOutBy({ meaning, base, body, takes }: Omit<Edit, "omitted">): Array<FieldPath> {
  function leftOut(held: Json | undefined, sent: Json | undefined, steps: FieldPath): Array<FieldPath> {
    if (!isObject(held) || !isObject(sent)) return []
    const shape = takes.at(steps)
    return entriesOf(held).flatMap(([key, member]) => {
      const [place, given] = [[...steps, key], memberOf(sent, key)]
      if (given !== undefined) return leftOut(member, given, place)
      const mayGo = steps.length > 0 || (meaning !== "fields" && shape.sets(key))
      return mayGo && member !== null ? [place] : []
    })
  }
  return meaning === "replace" || meaning === "fields" || meaning === "whole" ? leftOut(base, body, []) : []
}

/** Nothing if the body does not speak of what was read, as that of an action does not, or if it is too large. */
export function* editOf(write: Write, reader: Operation, answer: Json | undefined): Steps<Edit | undefined> {
  const { api, operation, args, request } = write
  const type = mediaTypeOf(write)
  const body = request.body?.isJson || /form-urlencoded|^text\//.test(type) ? args.body : undefined
  if (body === undefined || answer === undefined || operation.method === "DELETE") return undefined
  if (isTooLargeToCompare(body)) return undefined
  yield

  const placement = placementOf(answer, body, type.includes("json-patch"))
  const takes = bodyShapeOf(api.document, operation, type)
  const whole = new Shape(api.document, answerOf(api.document, reader).schema)
  const { from, into } = placement
  const gives = from !== undefined && into === undefined ? whole.at([from]) : whole
  const meaning = meaningOf(
    write,
    takes.equals(gives) || (typeof body === "string" && type.startsWith("text/")),
  )
  const isLoose = meaning === "fields" || meaning === "whole"
  const view = {
    ...placement,
    ...(isLoose && { references: yield* referencesOf(viewed(answer, placement), body, takes, gives) }),
  }
  const base = viewed(answer, view)

  if (meaning === "json-patch") {
    const sent = distinctBy(yield* mapInSteps(pointersIn(body), (steps) => upToList(base, steps)), pointerTo)
    return isList(body) ? { meaning, body, view, base, sent, omitted: [], takes, gives } : undefined
  }
  if (typeof base !== typeof body || isList(base) !== isList(body)) return undefined
  const isKnown = (field: string) => memberOf(base, field) !== undefined || gives.declares(field)
  const isAction = meaning === "whole" && isObject(body) && !takes.isOpen && !Object.keys(body).some(isKnown)
  if (isAction) return undefined
  const sent =
    meaning === "strategic" ? distinctBy(leavesOf(body).map(upToDirective), pointerTo) : leavesOf(body)
  const edit = { meaning, body, view, base, sent, takes, gives }
  yield
  const omitted = yield* filterInSteps(leftOutBy(edit), (steps) => !isKept(write, edit, steps))
  return { ...edit, omitted }
}

/** Whether a request that leaves this place out leaves it as it is, because the API keeps it. */
export function isKept(
  { operation }: Write,
  { takes, gives, view }: Pick<Edit, "takes" | "gives" | "view">,
  steps: ReadonlyArray<string | number>,
): boolean {
  const own = view.into !== undefined && view.from !== undefined ? steps.slice(1) : steps
  if (isApisOwn(own) || isObserved(operation, steps)) return true
  if (isKubernetes(operation) && /^(kind|apiVersion|metadata,namespace)$/.test(steps.join())) return true
  return takes.isReadOnlyAt(steps) || gives.isReadOnlyAt(steps)
}
