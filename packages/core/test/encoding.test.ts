import { Effect } from "effect"
import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { allForms, deriveKey, LEVELS, parseJson, printJson, Sealer } from "../src/index.ts"
import { keyOf } from "./support/harness.ts"

const SEEDED = { seed: 1, numRuns: 300 }
const text = fc.string({ unit: "binary" })

describe("JSON", () => {
  test("every digit survives, and text that looks like a number is left alone", () => {
    const big = fc.bigInt({ min: 2n ** 53n, max: 10n ** 40n })
    const digits = fc.oneof(
      big.map(String),
      big.map((n) => `-${n}`),
      big.map((n) => `0.${n}0001`),
      big.map((n) => `${n}e400`),
    )
    const property = fc.property(digits, text, (number, words) => {
      const beside = `${words}\\" ${number} \\`
      const source = `[${JSON.stringify(beside)},${number},"${number}",1.5]`
      const plain = [beside, number, number, 1.5]
      expect(allForms(parseJson(source))).toEqual({ text: source, plain, plainText: JSON.stringify(plain) })
    })
    fc.assert(property, SEEDED)
  })

  test("other JSON reads as it does with JSON.parse", () => {
    const property = fc.property(fc.json({ stringUnit: "binary" }), (source) => {
      expect(printJson(parseJson(source))).toBe(source)
    })
    fc.assert(property, SEEDED)
  })

  test.each([
    "{12345678901234567890:1}",
    "[12345678901234567890,]",
    "[012345678901234567890]",
    "[1.2345678901234567890.1]",
    '{"a":1,12345678901234567890 :1}',
  ])("%s is refused, with no mark", (source) => {
    expect(() => parseJson(source)).toThrow(
      expect.objectContaining({ message: expect.not.stringContaining("exact") }),
    )
  })

  test.each(["9007199254740993", "-9007199254740993", "1e400", "1E-400", "0.10000000000000001"])(
    "%s keeps its digits wherever a value can stand",
    (number) => {
      const spaced = `{ "a" :\t${number}\r\n, "b": [ ${number} ,"[${number}]"], "__proto__":${number}}`
      const { text: printed, plain } = allForms(parseJson(spaced))
      expect(printed).toBe(spaced.replace(/\s/g, ""))
      expect(JSON.stringify(plain)).toBe(
        `{"a":"${number}","b":["${number}","[${number}]"],"__proto__":"${number}"}`,
      )
      expect(printJson(parseJson(number))).toBe(number)
    },
  )

  test("millions of escapes or zeros beside an exact number are read", () => {
    const source = `["${"\\n".repeat(3_000_000)}",1.${"0".repeat(1_000_000)}1]`
    expect(printJson(parseJson(source)) === source).toBe(true)
  })
})

describe("the Sealer", () => {
  const sealerOf = (...keys: Array<Uint8Array>) => Effect.provide(Sealer, Sealer.layerKeys(keys))
  const sealer = Effect.runSync(sealerOf(keyOf(1)))
  const optional = fc.option(fc.string({ unit: "binary", minLength: 1 }), { nil: undefined })
  const challenges = fc.record({
    id: fc.uuid().map((id) => id.replaceAll("-", "")),
    level: fc.constantFrom(...LEVELS),
    channel: fc.constantFrom("token" as const, "form" as const, "desk" as const),
    expiresAt: fc.maxSafeNat(),
    preconditions: fc.option(fc.array(fc.record({ etag: optional, lifts: optional })), { nil: undefined }),
  })
  const subjects = fc.record({ binding: text, tool: text, digest: text })

  test("opens what it sealed, and nothing changed by one character or for another subject", () => {
    const char = fc.constantFrom("A", "B", ".", "=", "-", " ", "é", "")
    const property = fc.property(
      challenges,
      subjects,
      fc.nat(),
      char,
      (challenge, subject, position, other) => {
        const sealed = Effect.runSync(sealer.seal(challenge, subject))
        const open = (...given: Parameters<typeof sealer.open>) => Effect.runSync(sealer.open(...given))
        expect(open(sealed, subject)).toEqual({ kind: "valid", challenge })
        const at = position % (sealed.length + 1)
        const altered = sealed.slice(0, at) + other + sealed.slice(at + 1)
        if (altered !== sealed) expect(open(altered, subject).kind).not.toBe("valid")
        for (const part of ["binding", "tool", "digest"] as const) {
          expect(open(sealed, { ...subject, [part]: `${subject[part]}x` })).toEqual({ kind: "mismatch" })
        }
      },
    )
    fc.assert(property, SEEDED)
  })

  test("refuses an empty ring, a short key and a short secret", () => {
    expect(Effect.runSync(Effect.flip(sealerOf())).message).toContain("empty")
    expect(Effect.runSync(Effect.flip(sealerOf(keyOf(1), new Uint8Array(31)))).message).toContain("key 2")
    expect(() => deriveKey("short")).toThrow("16 bytes")
    expect(deriveKey(keyOf(1))).not.toEqual(deriveKey(keyOf(1), "other"))
  })
})
