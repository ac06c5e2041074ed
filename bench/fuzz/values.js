import { range } from "../inputs.js"
import { SCHEMAS } from "./document.js"

const MAX_DEPTH = 120
const ODD = [null, true, 0, 1.5, -1e300, "", "42", "9007199254740993", "a", {}, [], [{}]]

/** A value of about `bytes` that follows the schema, but for slips, which come at the rate `slips`. */
export function valueFor(root, { random, schemas, bytes, slips }) {
  let room = bytes

  function textFor(share) {
    const length = random.chance(0.5) ? random.size(share) : random.below(12)
    room -= length
    const unit = random.pick(["a", "a ", "aB1", "é", " ", "~/"])
    return unit.repeat(Math.ceil(length / unit.length)) + random.pick(["", "!"])
  }

  /** Many copies of one member are quick to make, and as costly to check. */
  function repeated(make, share) {
    const count = random.chance(0.5) ? random.size(share / 3) : 1 + random.below(2)
    const before = room
    const member = make(share / count)
    const each = Math.max(1, before - room)
    const copies = Math.max(1, Math.min(count, Math.floor(Math.min(share, before) / each)))
    room -= each * (copies - 1)
    return range(copies, (n) => (typeof member === "number" ? n : member))
  }

  function objectFor(
    { properties = {}, required = [], additionalProperties: other, patternProperties },
    depth,
    share,
  ) {
    const names = Object.keys(properties).filter(
      (name) => required.includes?.(name) || (room > 0 && random.chance(0.3)),
    )
    room -= names.join('":,"').length
    const members = names.map((name) => [
      random.chance(slips) ? `${name}s` : name,
      make(properties[name], depth + 1, share),
    ])
    if (typeof other !== "object" && !patternProperties) return Object.fromEntries(members)
    const stem = textFor(share / 2)
    const more = repeated((part) => ((room -= stem.length + 10), make(other, depth + 1, part)), share)
    return Object.fromEntries([...members, ...more.map((value, n) => [stem + n, value])])
  }

  function make(schema, depth, share) {
    room -= 3
    if (!schema || depth > MAX_DEPTH || room < -10_000 || random.chance(slips)) return random.pick(ODD)
    if (schema.$ref) return make(schemas[String(schema.$ref).slice(SCHEMAS.length)], depth + 0.1, share)
    const forms = schema.oneOf ?? schema.anyOf
    // The last form of a recursive union is usually the one that ends it.
    if (forms)
      return make(
        room > 0 && depth < 100 && random.chance(0.9) ? random.pick(forms.slice(0, -1)) : forms.at(-1),
        depth + 0.1,
        share,
      )
    if (schema.allOf)
      return Object.assign(
        {},
        ...schema.allOf
          .map((part) => make(part, depth + 1, share))
          .filter((part) => part?.constructor === Object),
      )
    if (schema.enum) return ((room -= 8), random.pick(schema.enum))
    if (schema.items) return repeated((part) => make(schema.items, depth + 1, part), share)
    if (schema.type === "string") return textFor(share)
    if (schema.type === "integer" || schema.type === "number") return ((room -= 4), random.below(1000))
    return schema.type === "boolean" ? random.chance(0.5) : objectFor(schema, depth, share)
  }

  return make(root, 0, bytes)
}
