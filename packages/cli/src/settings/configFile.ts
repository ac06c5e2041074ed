import { readFile } from "node:fs/promises"
import { dirname } from "node:path"
import { fieldName, isObject, type Json, type JsonObject, messageOf } from "@countersign/core"
import type { Rule } from "@countersign/library"
import { decodeFile, hintFor, problemsFrom } from "@countersign/openapi"
import { Ajv2020 } from "ajv/dist/2020.js"
import { isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml"
import { UsageError } from "../UsageError.ts"
import { CONFIG_SCHEMA } from "./configSchema.ts"
import { type Given, located, type Value } from "./parse.ts"
import { SERVE_FLAGS } from "./Settings.ts"

export interface Config {
  readonly given: Given
  readonly rules: ReadonlyArray<Rule>
  /** The file and line of each pattern that must match a tool. */
  readonly places: ReadonlyMap<string, string>
}

const listOf = <A>(value: A | ReadonlyArray<A> | undefined): Array<A> | undefined =>
  value === undefined ? undefined : ([value].flat() as Array<A>)

function ruleOf({ "dry-run": dryRun, permissions, hidden, redact, ...rest }: JsonObject, at: string): Rule {
  // The schema has vouched for the shape.
  return {
    ...rest,
    at,
    dryRun,
    permissions: listOf(permissions),
    hidden: listOf(hidden),
    redact: listOf(redact),
  } as unknown as Rule
}

export async function readConfig(path: string): Promise<Config> {
  const text = await readFile(path).then(
    (bytes) => decodeFile(bytes, path),
    (error) => Promise.reject(new UsageError(`Cannot read the config file: ${messageOf(error)}`)),
  )
  const lineCounter = new LineCounter()
  const document = parseDocument(text.replace(/\r(?!\n)/g, "\n"), {
    lineCounter,
    merge: true,
    prettyErrors: false,
  })
  const lineAt = (offset = 0) => `${path}:${lineCounter.linePos(offset).line}`
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document))
        throw new UsageError(
          `${lineAt(alias.range?.[0])}: YAML takes a leading * for an alias. Put the pattern in quotes, as in "*".`,
        )
    },
  })
  const [broken] = document.errors
  if (broken) throw new UsageError(`${lineAt(broken.pos[0])}: ${broken.message}.${hintFor(text)}`)
  // An unquoted 1.10 or 007 stays as it was written.
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "number" && String(node.value) !== node.source) node.value = node.source
    },
  })

  /** The line of a key, or else of the nearest thing around it. */
  function placeOf(steps: ReadonlyArray<string | number>): string {
    const parent: unknown = document.getIn(steps.slice(0, -1), true)
    const node: unknown = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && key.value === steps.at(-1))?.key
      : document.getIn(steps, true)
    return isNode(node) || steps.length === 0
      ? lineAt(isNode(node) ? node.range?.[0] : 0)
      : placeOf(steps.slice(0, -1))
  }

  const written: Json = document.toJS() ?? {}
  // A key with nothing after it says nothing.
  const config = isObject(written)
    ? Object.fromEntries(Object.entries(written).filter(([, value]) => value !== null))
    : written
  const isValid = new Ajv2020({
    allErrors: true,
    verbose: true,
    strict: false,
    coerceTypes: true,
    validateSchema: false,
    meta: false,
  }).compile<JsonObject>({ ...CONFIG_SCHEMA, $schema: undefined })
  if (!isValid(config)) {
    throw new UsageError(
      problemsFrom(isValid.errors ?? [], config)
        .map(
          ({ steps, problem }) =>
            `${placeOf(steps)}: ${steps.length > 0 ? fieldName(steps) : "The file"} ${problem}`,
        )
        .join("\n"),
    )
  }

  const given: Given = {}
  for (const [name, flag] of Object.entries(SERVE_FLAGS)) {
    const values = listOf(config[name] as Value | undefined)?.map((value) =>
      typeof value === "string" ? located(flag, value, dirname(path)) : value,
    )
    if (values) given[name] = flag.many ? values : (values[0] ?? "")
  }
  const places = ["include", "exclude", "pin", "effect", "permission"].flatMap((name) =>
    [given[name] ?? []]
      .flat()
      .map((pattern, index) => [`${name} ${pattern}`, placeOf([name, index])] as const),
  )
  const rules = (listOf(config.rules) ?? []).map((rule, index) =>
    ruleOf(rule as JsonObject, placeOf(["rules", index])),
  )
  return { given, rules, places: new Map(places) }
}
