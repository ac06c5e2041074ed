import { statSync } from "node:fs"
import { type Json, printJson } from "@countersign/core"
import { type Listing, parseListing, printListing } from "@countersign/mcp"
import { deferredFingerprintOf, fingerprintOf, type Read, readLocal } from "@countersign/openapi"
import type { Environment } from "../settings/Flag.ts"
import type { ServeSettings } from "../settings/serveFlags.ts"
import { cacheFolder } from "./cacheFolder.ts"

/** A smaller document is read about as quickly as its cache entry. */
const WORTH_CACHING_BYTES = 200_000

/** All that a start needs of a document before the first call. */
export interface Known {
  readonly listing: Listing
  readonly isSearched: boolean
  /** What start-up said of the document. */
  readonly message?: string | undefined
}

interface Header extends Omit<Known, "listing"> {
  readonly files: Array<{ readonly href: string; readonly fingerprint: string }>
}

/** What an earlier start made of the same local files, with the same settings and the same build. */
export interface ListingCache {
  /** Notes what is read. It supplies the bytes that the entry was checked against, so the catalog agrees with it. */
  readonly readThrough: (read: Read) => Read
  readonly known?: Known | undefined
  save(known: Known): Promise<void>
}

export async function openListingCache(settings: ServeSettings, env: Environment): Promise<ListingCache> {
  const folder = cacheFolder(env)
  const { mtimeMs, size } = statSync(import.meta.filename)
  const key = printJson([import.meta.filename, mtimeMs, size, settings as Json])
  const held = new Map<string, ReturnType<Read>>()
  const noted = new Map<string, () => Promise<string>>()
  let bytesRead = 0

  const readThrough: ListingCache["readThrough"] = (read) => async (url) => {
    const reading = held.get(url.href) ?? read(url)
    held.delete(url.href)
    noted.set(url.href, deferredFingerprintOf(reading))
    const file = await reading
    bytesRead += file.bytes.length
    return file
  }

  async function save({ listing, ...facts }: Known): Promise<void> {
    if (bytesRead < WORTH_CACHING_BYTES || [...noted.keys()].some((href) => !href.startsWith("file:"))) return
    const files = await Promise.all(
      [...noted].map(async ([href, fingerprint]) => ({ href, fingerprint: await fingerprint() })),
    )
    const header: Header = { ...facts, files }
    await folder.write(key, [Buffer.from(JSON.stringify(header)), ...printListing(listing)])
  }

  const [first, ...lines] = folder.read(key) ?? []
  const header: Header | undefined = first && JSON.parse(String(first))
  for (const { href, fingerprint } of header?.files ?? []) {
    const reading = readLocal(new URL(href))
    held.set(href, reading)
    if ((await fingerprintOf(reading)) !== fingerprint) return { readThrough, save }
  }
  return { readThrough, save, known: header && { ...header, listing: parseListing(lines) } }
}
