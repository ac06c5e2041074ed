// What a write and its target are called, in a person's words.
import {
  clipped,
  entriesOf,
  firstSentence,
  identifyingFields,
  type Json,
  type JsonObject,
  keptWith,
  keysOf,
  memberOf,
  plainJson,
  REDACTED,
} from "@countersign/core"
import { objectOf, textOf } from "../model/loose.ts"
import { snakeCase } from "../model/names.ts"
import type { Operation } from "../model/Operation.ts"
import { isItem, shapeOf } from "./routes.ts"
import { birthOf, idsOf, isScalar, membersLike, stateOf } from "./Thing.ts"

const LONG_ACTION = 48
const VERBS: JsonObject = { DELETE: "Delete", PATCH: "Change", PUT: "Set" }
/** As in "Add a comment to an issue", which a target completes. */
const NAMES_PARENT = / (to|from|of|in|on|for) (an?|the) [\w -]+$/i

function wordsFor(operation: Operation): string {
  const { source, summary, id, method, path } = operation
  // The summary of a path stands for all of its methods.
  const said = firstSentence(textOf(source.summary).trim() || textOf(source.description)) || (!id && summary)
  if (said) return said
  if (id) return snakeCase(id).replaceAll("_", " ")
  const noun = shapeOf(operation)
    .match(/[a-z][\w-]*/gi)
    ?.at(-1)
  return noun && VERBS[method]
    ? `${textOf(VERBS[method])} ${isItem(shapeOf(operation)) ? "one of " : ""}${noun}`
    : `${method} ${path}`
}

/** The same for every call of the operation, so that a plan groups them. */
export const actionOf = keptWith((operation: Operation): string => {
  const words = wordsFor(operation)
    .replace(/\.$/, "")
    .replace(/ (at|with) the (specified|given) \w+/, "")
    .replace(/\b(the specified|a specific|the given) /, "")
    .replace(/'s properties$/, "")
  const clause = words.length > LONG_ACTION ? words.replace(/(?<=.{12})(,? \(|[:;] | - |, or ).*/, "") : words
  // The target follows, and is then the one thing that is meant.
  const own = isItem(shapeOf(operation))
    ? clause.replace(NAMES_PARENT, "").replace(/^(delete|remove) (an?|the) /i, "$1 ")
    : clause
  return own.charAt(0).toUpperCase() + own.slice(1)
})

const shown = (value: Json | undefined): string =>
  value === REDACTED ? "" : textOf(plainJson(value ?? null)).trim()

/** JSON:API keeps a thing's fields under `attributes`. */
const firstOf = (thing: Json | undefined, names: ReadonlyArray<RegExp>): string =>
  names
    .map((name) => ({ ...membersLike(memberOf(thing, "attributes"), name), ...membersLike(thing, name) }))
    .flatMap((fields) => Object.values(fields).map(shown))
    .find(Boolean) ?? ""

const NAMES = [
  /^(full_name|path_with_namespace)$/,
  /^(title|subject)$/,
  /^(display_name|name)$/,
  /^(login|user_?name|email|slug|tag_name|label|summary|filename)$/,
]

/** `namespace/name`, for a thing in Kubernetes' form. */
export function qualifiedName(thing: Json | undefined, namespace?: Json): string {
  const metadata = objectOf(memberOf(thing, "metadata"))
  const name = memberOf(thing, "id") === undefined && shown(metadata.name)
  return name ? [shown(metadata.namespace ?? namespace), name].filter(Boolean).join("/") : ""
}

/** What a thing calls itself. Empty if it has no name. */
export function nameOf(thing: Json | undefined): string {
  const [name, path] = [firstOf(thing, NAMES), firstOf(thing, [/^path$/])]
  const number = firstOf(thing, [/^(number|iid)$/])
  if (name && number) return `#${number} ${name}`
  if (name) return path.endsWith(`/${name}`) ? path : name
  const label = [firstOf(thing, [/(^|_)(code|reference|sku|number)$/]), firstOf(thing, [/_(name|title)$/])]
  const prose = firstOf(thing, [/^(body|text|message|comment|description)$/])
  return qualifiedName(thing) || label.filter(Boolean).join(" ") || (prose && `"${clipped(prose, 40)}"`)
}

const within = (name: string, place: string): string => (place ? `${name} in ${place}` : name)

/** The name of what was read at a path with these values, or the values themselves. */
export function targetOf(thing: Json | undefined, values: ReadonlyArray<string>): string {
  const [name, last] = [qualifiedName(thing) || nameOf(thing), values.at(-1)]
  if (!name) return values.join("/")
  if (last === undefined || name === qualifiedName(thing)) return name
  const outer = values.slice(0, -1).join("/")
  if (name.startsWith("#")) return within(name, outer)
  // What does not know its own address may be a bag of the caller's data, in which `name` is anything.
  const knowsAddress = Object.values(membersLike(thing, /^/)).some(
    (value) => shown(value).toLowerCase() === last.toLowerCase(),
  )
  if (!knowsAddress) return `${values.join("/")} (${name})`
  return within(name, name.toLowerCase().startsWith(`${outer.toLowerCase()}/`) ? "" : outer)
}

/** The target of a write below a thing that has this name, where `rest` are the path's values below it. */
export const targetBelow = (parent: string, rest: ReadonlyArray<string>): string =>
  rest.length > 0 ? within(rest.join("/"), parent) : parent

/** The target of a write that adds this body to a collection of the parent. */
export function targetOfNew(action: string, body: Json | undefined, parent: string): string {
  if (parent && NAMES_PARENT.test(action)) return parent
  const name = firstOf(body, [...NAMES, /_name$/])
  return name ? within(`"${clipped(name, 60)}"`, parent) : parent && `in ${parent}`
}

const MOST_NAMES = 30

export function targetOfMany(count: string, names: ReadonlyArray<string>, parent: string): string {
  const listed = [...names.slice(0, 3).map((name) => clipped(name, 30)), ...(names.length > 3 ? ["…"] : [])]
  return `${parent} (${count}${names.length > 0 ? `: ${listed.join(", ")}` : ""})`.trim()
}

/** The names that a target has no room for. `unread` counts the items whose names were not looked for. */
export function namesNote(names: ReadonlyArray<string>, unread: number): string | undefined {
  const more = Math.max(0, names.length - MOST_NAMES) + unread
  return names.length > 3
    ? `They are ${names.slice(0, MOST_NAMES).join(", ")}${more > 0 ? ` and ${more} more` : ""}`
    : undefined
}

const isInName = (thing: Json | undefined, text: string): boolean =>
  text === "" ||
  [text, `/${text}`].includes(
    nameOf(thing)
      .replace(/^#\S+ /, "")
      .slice(-text.length - 1),
  )

/** The fields by which a person knows a thing, its state first. Its name is in the target, and a flag that is not set says little. */
const knownBy = (thing: Json | undefined): JsonObject =>
  Object.fromEntries(
    entriesOf({
      ...stateOf(thing),
      ...membersLike(thing, /^kind$/),
      ...identifyingFields(thing),
      ...idsOf(thing),
      ...birthOf(thing),
    }).filter(
      ([, value]) =>
        isScalar(value) && value !== false && !(typeof value === "string" && isInName(thing, value)),
    ),
  )

/** A thing with no name and no state is known by its first fields. */
export function aboutOf(thing: Json | undefined): JsonObject {
  const known = knownBy(thing)
  if (nameOf(thing) || Object.keys(known).length > 1) return known
  const first = keysOf(objectOf(thing)).slice(0, 4)
  return { ...known, ...Object.fromEntries(first.map((key) => [key, memberOf(thing, key)])) }
}
