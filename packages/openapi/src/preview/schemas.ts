// What the document says of the fields that a write sends, and of those that its GET gives.
import { entriesOf, type Json, type JsonObject, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "../model/Document.ts"
import { textsOf } from "../model/loose.ts"
import { essenceOf } from "../model/mediaTypes.ts"
import type { Operation } from "../model/Operation.ts"
import { partsOf } from "../model/schema/inPlace.ts"
import type { Write } from "../tool/write.ts"

/** A schema with all that it applies in place. */
export class Shape {
  readonly #document: OpenApiDocument
  readonly #parts: ReadonlyArray<JsonObject>

  constructor(document: OpenApiDocument, schema: Json | undefined) {
    this.#document = document
    this.#parts = partsOf(document, schema)
  }

  /** The value of a keyword, in the first part that has it. */
  says(keyword: string): Json | undefined {
    return this.#parts.find((part) => part[keyword] !== undefined)?.[keyword]
  }

  /** Whether it lists no fields, as a map does, or a schema that is missing. */
  get isOpen(): boolean {
    return this.#parts.every(({ properties }) => Object.keys(properties ?? {}).length === 0)
  }

  get isNullable(): boolean {
    return this.#parts.some(
      (part) => (part.nullable ?? part["x-nullable"]) || textsOf(part.type).includes("null"),
    )
  }

  get fields(): Array<string> {
    return this.#parts.flatMap(({ properties }) => Object.keys(properties ?? {}))
  }

  get required(): Array<string> {
    return this.#parts.flatMap(({ required }) => textsOf(required))
  }

  declares(name: string): boolean {
    return this.#field(name) !== undefined
  }

  /** Whether a request of this shape can set the field. */
  sets(name: string): boolean {
    return this.isOpen || (this.declares(name) && !this.at([name]).says("readOnly"))
  }

  at([step, ...deeper]: ReadonlyArray<string | number>): Shape {
    if (step === undefined || this.#parts.length === 0) return this
    const schema =
      typeof step === "number" ? this.says("items") : (this.#field(step) ?? this.says("additionalProperties"))
    return new Shape(this.#document, schema).at(deeper)
  }

  /** Whether this place, or any on the way to it, is read-only. */
  isReadOnlyAt([step, ...deeper]: ReadonlyArray<string | number>): boolean {
    if (step === undefined || this.#parts.length === 0) return false
    const within = this.at([step])
    return within.says("readOnly") === true || within.isReadOnlyAt(deeper)
  }

  /** Whether both describe the same fields, or the same list. */
  equals(other: Shape): boolean {
    const [own, others] = [this.#core(), other.#core()]
    return own === others && (own !== "[]" || this.#parts.some((part) => other.#parts.includes(part)))
  }

  #core(): string {
    const typed = this.#parts.filter(
      ({ properties, items, additionalProperties }) => properties ?? items ?? additionalProperties,
    )
    return JSON.stringify(
      typed.map((part) =>
        entriesOf(part).filter(([key]) => /^(properties|items|additionalProperties)$/.test(key)),
      ),
    )
  }

  #field(name: string): Json | undefined {
    return this.#parts
      .map(({ properties }) => memberOf(properties, name))
      .find((field) => field !== undefined)
  }
}

export const mediaTypeOf = ({ request }: Write): string => essenceOf(request.headers["content-type"] ?? "")

export function bodyShapeOf(document: OpenApiDocument, { body }: Operation, type: string): Shape {
  const media = body?.media.find((one) => essenceOf(one.type) === type) ?? body?.media[0]
  return new Shape(document, media?.schema)
}

export const isKubernetes = ({ source }: Operation): boolean => source["x-kubernetes-action"] !== undefined

/** Kubernetes takes a `status` only at the path of that name, and there it takes no `spec`. */
export const isObserved = (operation: Operation, [field]: ReadonlyArray<string | number>): boolean =>
  isKubernetes(operation) && field === (operation.path.endsWith("/status") ? "spec" : "status")
