import {
  didYouMean,
  fieldName,
  isList,
  type Json,
  type JsonObject,
  memberOf,
  type Problem,
} from "@countersign/core"
import { listOf, objectOf, textOf, textsOf, typeOf } from "../loose.ts"
import { stepsOfPointer } from "../paths.ts"

/** What we read of an Ajv error. Ajv is bundled, so our declarations cannot name its types. */
export interface ErrorObject {
  readonly keyword: string
  readonly instancePath: string
  readonly message?: string
  readonly data?: unknown
  readonly parentSchema?: JsonObject
  readonly params: JsonObject
}

const MAX_LISTED = 40
const MAX_CONSIDERED = 2000
const MAX_EXPLAINED = 200
const MAX_PATH_CHARACTERS = 1_000_000

const listed = (values: ReadonlyArray<unknown>): string =>
  values.slice(0, MAX_LISTED).join(", ") +
  (values.length > MAX_LISTED ? `, and ${values.length - MAX_LISTED} more` : "")

export function stepsTo(root: Json, pointer: string): Array<string | number> {
  let node: Json | undefined = root
  return stepsOfPointer(pointer).map((key) => {
    const step = isList(node) ? Number(key) : key
    node = memberOf(node, key)
    return step
  })
}

/** Says what is wrong and never repeats the value, which may be a secret. */
function explain(
  { keyword, params, parentSchema, message, data }: ErrorObject,
  siblings: ReadonlyArray<ErrorObject>,
): [field: string | undefined, problem: string] {
  const properties = objectOf(parentSchema?.properties)
  switch (keyword) {
    case "required": {
      const wanted = objectOf(properties[textOf(params.missingProperty)])
      const needs = textsOf(wanted.required)
      const type = textsOf(wanted.type).join(" or ")
      return [
        textOf(params.missingProperty),
        `is required${type && ` (${type}${needs.length > 0 ? ` with ${listed(needs)}` : ""})`}`,
      ]
    }
    case "additionalProperties":
    case "unevaluatedProperties": {
      const [name, known] = [
        textOf(params.additionalProperty ?? params.unevaluatedProperty),
        Object.keys(properties),
      ]
      return [
        name,
        `is not known.${didYouMean(name, known)}${known.length > 0 ? ` Known here: ${listed(known)}.` : ""}`,
      ]
    }
    case "type": {
      const types = siblings
        .filter((error) => error.keyword === "type")
        .flatMap((error) => textsOf(error.params.type))
      return [undefined, `must be ${[...new Set(types)].join(" or ")}, not ${typeOf(data)}`]
    }
    case "enum":
      return [
        undefined,
        `must be one of ${listed(listOf(params.allowedValues).map((value) => JSON.stringify(value)))}`,
      ]
    case "const":
      return [undefined, `must be ${JSON.stringify(params.allowedValue)}`]
    case "anyOf":
    case "oneOf":
      return [
        undefined,
        params.passingSchemas
          ? "fits several of its forms, and must fit only one"
          : "fits none of its forms: fix the problems listed for the form that you mean",
      ]
    default:
      return [undefined, message ?? "is not valid"]
  }
}

const isUnion = ({ keyword }: ErrorObject): boolean => keyword === "anyOf" || keyword === "oneOf"

const depthOf = ({ instancePath }: ErrorObject): number => instancePath.split("/").length

/** Few enough to compare each with every other. */
function worthExplaining(all: ReadonlyArray<ErrorObject>): ReadonlyArray<ErrorObject> {
  let room = MAX_PATH_CHARACTERS
  const errors = all
    .filter(({ keyword }) => keyword !== "if")
    .slice(0, MAX_CONSIDERED)
    .filter(({ instancePath }, index) => (room -= instancePath.length) >= 0 || index === 0)
  // One slip deep in a recursive union fails every level above it, and those errors would crowd it out.
  const isCrowded = errors.length > MAX_LISTED && errors.some(isUnion)
  return (isCrowded ? errors.toSorted((a, b) => depthOf(b) - depthOf(a)) : errors).slice(0, MAX_EXPLAINED)
}

export function problemsFrom(
  all: ReadonlyArray<ErrorObject>,
  args: Json,
): Array<Problem & { readonly steps: ReadonlyArray<string | number> }> {
  const errors = worthExplaining(all)
  return errors.flatMap((error) => {
    const below = `${error.instancePath}/`
    const within = errors.filter(
      ({ instancePath }) => instancePath === error.instancePath || instancePath.startsWith(below),
    )
    const here = within.filter(({ instancePath }) => instancePath === error.instancePath)
    // In a union, the forms of another type are noise once one of the right type has something to say.
    const telling = within.some(
      (other) => !isUnion(other) && (other.keyword !== "type" || !here.includes(other)),
    )
    if (error.keyword === "type" && telling && here.some(isUnion)) return []
    if (isUnion(error) && !error.params.passingSchemas && !telling) return []
    const [field, problem] = explain(error, here)
    const steps = [...stepsTo(args, error.instancePath), ...(field === undefined ? [] : [field])]
    return [{ steps, field: fieldName(steps), problem }]
  })
}
