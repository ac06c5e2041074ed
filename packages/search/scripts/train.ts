// Writes src/vectors.json. See docs/search-quality.md.
import { writeFileSync } from "node:fs"
import { add, dot, length, normalize } from "../src/arithmetic.ts"
import { apiPairs, gloveWords, modulesFolder, type Pair, wordPairs } from "./sources.ts"

const dimensions = 192
const steps = 20_000
const batchSize = 128
const learningRate = 0.3
const sharpness = 9

const modules = modulesFolder()

let seed = 1
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647
const zero = () => new Float32Array(dimensions)

const glove = gloveWords(modules)
const fromApis = apiPairs(modules)
const fromWordNet = wordPairs(modules)

/** Terms that three vendors use, and everyday English. */
function vocabulary(): string[] {
  const vendors = new Map<string, Set<string>>()
  for (const { source, name, text } of fromApis)
    for (const term of [...name, ...text])
      vendors.set(term, (vendors.get(term) ?? new Set<string>()).add(source))
  const technical = [...vendors].filter(([, users]) => users.size >= 3).map(([term]) => term)
  const defined = new Set(fromWordNet.flatMap(({ name }) => (name.length === 1 ? name : [])))
  const everyday = glove.slice(0, 20_000).flatMap(({ term }) => (defined.has(term) ? [term] : []))
  return [...new Set([...technical, ...everyday])].toSorted()
}

const model = new Map(
  vocabulary().map((term) => [term, { vector: zero(), gradient: zero(), history: 0.001 }]),
)

/** A term starts as the centred GloVe vectors of its forms, plus noise. */
function initialize() {
  const centre = new Float32Array(100)
  for (const { vector } of glove.slice(0, 10_000)) add(centre, vector, 1 / 10_000)
  for (const [rank, { term, vector }] of glove.entries()) {
    add(vector, centre, -1)
    const start = model.get(term)?.vector.subarray(0, vector.length)
    if (start) add(start, vector, (rank + 50) ** -0.5)
  }
  for (const { vector } of model.values())
    add(
      normalize(vector),
      zero().map(() => random() - 0.5),
      0.07,
    )
}

/** Draws the three kinds equally often, and damps the vendors with the most text. */
function sampler(pairs: Pair[]): () => Pair[] {
  const pools = [...Map.groupBy(pairs, ({ kind }) => kind).values()].map((ofKind) =>
    [...Map.groupBy(ofKind, ({ source }) => source).values()].flatMap((ofSource) =>
      Array.from({ length: Math.ceil(ofSource.length ** 0.6) }, () => ofSource),
    ),
  )
  const pick = <A>(items: A[]) => items[Math.floor(random() * items.length)] ?? []
  return () => [pick(pick(pick(pools)))].flat()
}

function embed(terms: string[]) {
  const parts = terms.flatMap((term) => model.get(term) ?? [])
  const sum = zero()
  for (const { vector } of parts) add(sum, vector, 1)
  return { parts, size: length(sum) + 0.01, unit: normalize(sum), gradient: zero() }
}

/** One step of AdaGrad on a contrastive loss: each name should be nearer to its own text than to the batch's others. */
function learn(batch: Pair[]) {
  // Hiding the words that a text shares with its name leaves only paraphrase to learn from.
  const hide = ({ name, text }: Pair) => text.filter((term) => random() < (name.includes(term) ? 0.35 : 0.8))
  const names = batch.map(({ name }) => embed(name))
  const texts = batch.map((pair) => embed(hide(pair)))
  for (const [own, name] of names.entries()) {
    const odds = texts.map((text) => Math.exp(sharpness * dot(name.unit, text.unit)))
    const total = odds.reduce((sum, odd) => sum + odd)
    texts.forEach((text, other) => {
      const error = (odds[other] ?? 0) / total - Number(own === other)
      if (Math.abs(error) < 0.004) return // Too small to be worth the time.
      add(name.gradient, text.unit, error)
      add(text.gradient, name.unit, error)
    })
  }
  const embedded = [...names, ...texts]
  for (const { parts, size, unit, gradient } of embedded) {
    add(gradient, unit, -dot(gradient, unit))
    for (const part of parts) add(part.gradient, gradient, 1 / size)
  }
  for (const part of new Set(embedded.flatMap(({ parts }) => parts))) {
    part.history += dot(part.gradient, part.gradient)
    add(part.vector, part.gradient, -learningRate / Math.sqrt(part.history))
    part.gradient.fill(0)
  }
}

/** The length in one byte, then the direction in four bits a dimension. */
function pack(vector: Float32Array): string {
  const size = length(vector)
  const level = (value: number) =>
    Math.max(0, Math.min(15, Math.floor((3 * value * Math.sqrt(dimensions)) / size + 8)))
  const digits = Array.from(vector, (value) => level(value).toString(16)).join("")
  return Buffer.concat([Uint8Array.of(Math.min(255, size * 32)), Buffer.from(digits, "hex")]).toString(
    "base64url",
  )
}

initialize()
const draw = sampler(
  [...fromApis, ...fromWordNet].filter(({ name }) => name.every((term) => model.has(term))),
)
for (let step = 0; step < steps; step++) {
  learn(Array.from({ length: batchSize }, draw).flat())
  if (step % 1000 === 0) console.log(`Step ${step} of ${steps}`)
}
const lines = [...model].map(([term, { vector }]) => `${term} ${pack(vector)}`)
writeFileSync(new URL("../src/vectors.json", import.meta.url), `${JSON.stringify(lines, null, 2)}\n`)
