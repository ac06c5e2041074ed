import { type ChildProcess, execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { chownSync, mkdtempSync, rmSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"

export interface Postgres {
  readonly url: string
  /** Stops it without a checkpoint or a goodbye, and starts it again through crash recovery. */
  crash(): Promise<void>
  remove(): Promise<void>
}

/** For a program that cannot choose a port and tell us. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address() as AddressInfo
  await once(server.close(), "close")
  return port
}

const idOfNobody = (flag: string): number => Number(execFileSync("id", [flag, "nobody"]).toString())

/** A throwaway server on loopback, from the programs in `bin`. */
export async function startPostgres(bin: string): Promise<Postgres> {
  const folder = mkdtempSync(join(tmpdir(), "countersign-postgres-"))
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined
  if (user) chownSync(folder, user.uid, user.gid)
  const how = { ...user, cwd: folder, env: { LC_ALL: "C" } }
  execFileSync(join(bin, "initdb"), ["-D", folder, "-U", "postgres", "-A", "trust", "--no-sync"], how)
  const port = await freePort()
  // Only the server crashes, not the machine, so what it has written needs no fsync.
  const settings = [`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"]
  const args = ["-D", folder, ...settings.flatMap((setting) => ["-c", setting])]

  const start = () =>
    new Promise<ChildProcess>((resolve, reject) => {
      const child = spawn(join(bin, "postgres"), args, how)
      let log = ""
      child.stderr.on("data", (chunk: Buffer) => {
        log = log.slice(-2000) + chunk.toString()
        if (log.includes("ready to accept connections")) resolve(child)
      })
      child.on("error", reject).on("exit", () => reject(new Error(`PostgreSQL did not start: ${log}`)))
    })
  async function stop(child: ChildProcess): Promise<void> {
    if (child.kill("SIGQUIT")) await once(child, "exit")
  }

  let running = start()
  await running
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    async crash() {
      await (running = running.then(stop).then(start))
    },
    async remove() {
      await running.then(stop)
      rmSync(folder, { recursive: true })
    },
  }
}
