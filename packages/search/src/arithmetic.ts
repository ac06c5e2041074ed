/** Takes four dimensions a turn, because a search spends most of its time here. */
export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0
  for (let i = 0; i < a.length; i += 4)
    sum +=
      (a[i] ?? 0) * (b[i] ?? 0) +
      (a[i + 1] ?? 0) * (b[i + 1] ?? 0) +
      (a[i + 2] ?? 0) * (b[i + 2] ?? 0) +
      (a[i + 3] ?? 0) * (b[i + 3] ?? 0)
  return sum
}

/** Adds `factor` times `vector` to `sum`, in place. */
export function add(sum: Float32Array, vector: Float32Array, factor: number): void {
  for (let i = 0; i < sum.length; i++) sum[i] = (sum[i] ?? 0) + factor * (vector[i] ?? 0)
}

export const length = (vector: Float32Array): number => Math.sqrt(dot(vector, vector))

/** Scales to length 1 in place, so that a dot product is a cosine. Zero stays zero. */
export function normalize(vector: Float32Array): Float32Array {
  add(vector, vector, 1 / (length(vector) || 1) - 1)
  return vector
}
