import {
  CONFIRM_SETTINGS,
  memberOf,
  type Declaration,
  type Json,
  type OptionsOf,
  type Pattern,
  setting,
  TOOL_EFFECTS,
} from "@countersign/core"

const { boolean, choice, json, list, map, oneOrMore, opaque, place, record, required, text, writtenAs } =
  setting

export const PATTERN = writtenAs(
  opaque<Pattern>(
    "a pattern, as a string",
    (value) => typeof value === "string" || typeof memberOf(value as Json, "match") === "string",
  ),
  text(),
)

/** The keys of a rule, in the library and in countersign.yaml. */
export const RULE_KEYS = {
  /** A name, an operation id, a tag, `/a/path` or `METHOD /a/path`, in which `*` stands for anything. */
  match: required(
    oneOrMore(PATTERN, {
      help: "Which tools: a name, a tag, /a/path or METHOD /a/path, with * for anything",
    }),
  ),
  /** Where the rule was written, for an error. */
  at: place(),
  /** A condition in CEL over `tool`, `args` and `caller`. */
  when: text({ help: "A condition in CEL over tool, args and caller, such as args.body.amount > 500.0" }),
  /** Refuses the call. */
  deny: boolean({ help: "Refuse the call" }),
  /** What these tools do to the API's state. */
  effect: choice(TOOL_EFFECTS, { help: "What these tools do to the API's state" }),
  /** In place of the operation's own. */
  description: text({ help: "Replaces the description that the model reads" }),
  /** Any one is enough. An empty list admits every caller. */
  permissions: list(text(), {
    help: "OAuth scopes, of which a caller needs one. An empty list admits every caller",
  }),
  /** Who confirms a call of these tools. */
  confirm: choice(CONFIRM_SETTINGS, { help: "Who confirms a call of these tools" }),
  /** Claims and their values. Someone who has one of them, and is not the caller, must approve on the page. */
  approvers: map(oneOrMore(text()), {
    help: "Who must approve, by claim, such as groups: [ops]. Never the caller",
  }),
  /** Arguments that the operator sets, by dotted path such as `path.owner`. */
  fixed: map(json(), { help: "Arguments that the operator sets, such as path.owner: acme" }),
  /** Arguments that the model may not set. */
  hidden: list(text(), { help: "Arguments that the model may not set, such as query.sudo" }),
  /** JSONPath expressions for what the model may not see of an answer. */
  redact: list(text(), { help: "JSONPath of what the model may not see of an answer, such as $..password" }),
  /** JSONPath expressions for what is not masked in an answer. */
  reveal: list(text(), { help: "JSONPath of what to show of an answer although it looks secret" }),
  /** The query or header parameter that makes a write a dry run, and its value, which is `true` by default. */
  dryRun: record({
    parameter: required(text({ help: "The query or header parameter that makes a write a dry run" })),
    value: json({ help: "That parameter's value, which is true by default" }),
  }),
  /** Where an answer keeps its cursor and its items, as dotted paths, and which query parameter takes the cursor. */
  pagination: record({
    cursor: required(text({ help: "Where the answer keeps its cursor, such as metadata.continue" })),
    parameter: required(text({ help: "The query parameter that takes it" })),
    items: text({ help: "Where it keeps its items. By default, in its longest list" }),
  }),
  /** The call that takes a write back. Path variables that the two paths share are passed on. */
  undo: record({
    tool: required(text({ help: "The operation that takes the write back" })),
    arguments: map(json(), {
      help: "Its arguments, such as path.id: $answer.id. Also from $args and $before",
    }),
  }),
}

/** The operator's corrections to the tools that match. */
export interface Rule extends OptionsOf<typeof RULE_KEYS> {}

export const RULES: Declaration<ReadonlyArray<Rule>, never> = list(record(RULE_KEYS), {
  help: "Corrections to the tools that match, applied in order",
})

/** The keys that rewrite or read a request, and so are for an API's operations alone. */
export const REQUEST_RULE_KEYS = ["fixed", "hidden", "dryRun", "pagination", "undo"] as const
