import type { Json, JsonObject, Requirement, ToolEffect } from "@countersign/core"

export type ParameterPlace = "path" | "query" | "header" | "cookie" | "querystring"

/** How a value is written, by OpenAPI's style table. */
export interface Styling {
  readonly style: string
  readonly explode: boolean
  readonly allowReserved: boolean
  /** Set when the value is written in a media type, in place of a style. */
  readonly mediaType?: string | undefined
  /** In Swagger 2, the style of each level of lists inside a list. */
  readonly itemStyles?: ReadonlyArray<string> | undefined
}

export interface Parameter extends Styling {
  readonly name: string
  readonly in: ParameterPlace
  /** The segments of a path variable that is several, such as `shelves/*`, where `**` is any. */
  readonly spans?: string | undefined
  readonly required: boolean
  /** With the parameter's description. */
  readonly schema: Json
}

export type BodyKind = "json" | "form" | "multipart" | "xml" | "text" | "binary"

export interface Media {
  /** What the caller chooses, and what is sent. */
  readonly type: string
  readonly kind: BodyKind
  /** As the caller gives the body, so a file is `{base64}`. */
  readonly schema: Json
  /** OpenAPI's Encoding Objects, by field. */
  readonly encoding: JsonObject
  /** The schema whose XML Objects say how to write an `xml` body. */
  readonly xml?: Json | undefined
}

export interface Body {
  readonly required: boolean
  readonly description: string
  /** The preferred one first. */
  readonly media: ReadonlyArray<Media>
}

/** The parameter that makes a write a dry run. */
export interface DryRun {
  readonly parameter: string
  readonly value?: Json | undefined
}

/** Where an answer keeps its cursor and its items, as dotted paths, and which query parameter takes the cursor. */
export interface Pagination {
  readonly cursor: string
  readonly parameter: string
  readonly items?: string | undefined
}

/** The call that takes a write back. */
export interface UndoRule {
  /** A name or an operation id. */
  readonly tool: string
  /** By dotted path. A value such as `$answer.id`, `$args.path.owner` or `$before.state` is taken from the write. */
  readonly arguments?: JsonObject | undefined
}

/** An operation in one form, whichever version of OpenAPI it came from. */
export interface Operation {
  readonly name: string
  readonly id: string
  /** In upper case. */
  readonly method: string
  /** The document's own key, with any `?` or `#`. */
  readonly path: string
  readonly summary: string
  readonly description: string
  readonly tags: ReadonlyArray<string>
  readonly deprecated: boolean
  readonly effect: ToolEffect
  readonly permissions: ReadonlyArray<Requirement>
  readonly parameters: ReadonlyArray<Parameter>
  readonly body?: Body | undefined
  /** The Security Requirement Objects in force. Absent when the document has none. */
  readonly security?: ReadonlyArray<JsonObject> | undefined
  /** Its own Server Object, if it does not use the document's. */
  readonly server?: JsonObject | undefined
  /** The Operation Object, for what is read only on first use. */
  readonly source: JsonObject
  readonly dryRun?: DryRun | undefined
  readonly pagination?: Pagination | undefined
  readonly undo?: UndoRule | undefined
  /** Arguments that the operator sets, by dotted path. */
  readonly fixed?: JsonObject | undefined
  /** Arguments that the model may not set, by dotted path. */
  readonly hidden?: ReadonlyArray<string> | undefined
}

/** An operation that got no tool, and why. */
export interface Skipped {
  readonly method: string
  readonly path: string
  readonly reason: string
}

/** A dry run counts only if the loaded document declares its parameter: an older API would ignore it, and write. */
export const dryRunParameterOf = ({ dryRun, parameters }: Operation): Parameter | undefined =>
  dryRun &&
  parameters.find(
    ({ name, in: place }) => name === dryRun.parameter && (place === "query" || place === "header"),
  )
