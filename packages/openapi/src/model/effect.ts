import { type JsonObject, TOOL_EFFECTS, type ToolEffect } from "@countersign/core"
import { type Named, snakeCase } from "./names.ts"

const words = (list: string): ReadonlySet<string> => new Set(list.split(" "))

const DESTROYS = words(
  "delete remove destroy revoke purge erase wipe terminate kill cancel reset logout unsubscribe",
)
/** Seldom anything but a verb. */
const ACTS = words(
  "create add send disable enable activate deactivate approve reject restart reboot shutdown execute flush rotate " +
    "regenerate suspend unban unlock modify insert rename submit publish unpublish uninstall detach attach " +
    "deregister unregister pause resume abort renew invalidate truncate reload unseal clear",
)
/** As often a noun, as in "merge request" and "bus stop". */
const MAY_ACT = words("update set start stop trigger drop refund ban edit move merge")
const READS = words(
  "get list describe search find read fetch show query lookup check view retrieve count head download",
)
/** With one of these a name only speaks of an action, as `can-delete` and `reboot_status` do. */
const SPEAKS_OF = words(
  "can is has will status state history info details options reason reasons requests preview progress result " +
    "results statistics url form page ons",
)

const wordsIn = (text: string): Array<string> => snakeCase(text).split("_")

const isVerb = (word = ""): boolean => DESTROYS.has(word) || ACTS.has(word)

/** The last word of `remove_from_list` is what is acted on, and says nothing of reading. */
const onlyTells = (name: ReadonlyArray<string>): boolean =>
  name.some((word, at) => (READS.has(word) || SPEAKS_OF.has(word)) && !/^(to|from)$/.test(name[at - 1] ?? ""))

/** Whether a GET that declares no effect plainly changes something. */
function acts({ id, path }: Named, operation: JsonObject): boolean {
  if (operation["x-kubernetes-action"] === "connect") return true
  const action = /[#?&](?:Action|_method)=(\w+)/.exec(path)?.[1]
  if (action) return !READS.has(wordsIn(action)[0] ?? "")

  const [, last = "", variable] = /[/.:]([\w-]+)(\/\{[^/]*\})?\/?$/.exec(path) ?? []
  const [segment, name] = [wordsIn(last), wordsIn(id)]
  if (DESTROYS.has(segment[0] ?? "")) return true
  // Many ids put a group first, as in `users.delete`, `repos/delete-file` and `Users_Delete`.
  const [afterGroup = ""] = wordsIn(id.split(/[./:]|_(?=[A-Z])/).at(-1) ?? "")
  const leads = [name[0] ?? "", afterGroup].some((word) => isVerb(word) || MAY_ACT.has(word))
  if (leads && !READS.has(afterGroup)) return true

  const onlyWord = segment.length === 1 && !variable ? (segment[0] ?? "") : ""
  // In an id that is made of the method and the path, such as `getKeysRotate`, the "get" says nothing.
  const isMadeUp = isVerb(onlyWord) && name.findLast((word) => word !== "get") === onlyWord
  if (onlyTells(isMadeUp ? name.filter((word) => word !== "get") : name)) return false
  // At `/edit`, Rails and Laravel show a form.
  if (MAY_ACT.has(onlyWord) && onlyWord !== "edit") return true
  return name.some(isVerb) || (segment.some(isVerb) && !onlyTells(segment))
}

/** A guess may only make a tool stricter. */
export function effectOf(named: Named, operation: JsonObject): ToolEffect {
  const declared = operation["x-effect"]
  if (declared !== undefined) return TOOL_EFFECTS.find((effect) => effect === declared) ?? "undeclared"
  return (named.method === "GET" || named.method === "HEAD") && !acts(named, operation)
    ? "read"
    : "undeclared"
}

const ASKS = words("search query render lookup find preview validate describe read get fetch retrieve count")
/** With one of these a query may be stored, or be any statement. */
const MAY_WRITE = words("save saved run sql graphql new put post write import upload generate make mark")

/** Whether a POST that declares no effect sounds as if it only reads. This is for a person to judge. */
export function soundsHarmless({ id, method, path }: Named): boolean {
  const segment = wordsIn(/[/.:]([\w-]+)\/?$/.exec(path)?.[1] ?? "")
  const all = [...wordsIn(id).filter((word, at) => at > 0 || word !== "post"), ...segment]
  const asks = all.some((word) => ASKS.has(word)) && all.at(-1) !== "read"
  return (
    method === "POST" && asks && !all.some((word) => isVerb(word) || MAY_ACT.has(word) || MAY_WRITE.has(word))
  )
}
