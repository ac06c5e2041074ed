import { once } from "node:events"
import { connect, createServer } from "node:net"

/** A relay to PostgreSQL that counts round trips: each time that a client speaks and the server then answers. */
export async function startDatabaseRelay(databaseUrl) {
  const target = new URL(databaseUrl)
  let roundTrips = 0
  const server = createServer({ noDelay: true }, (client) => {
    const database = connect({ host: target.hostname, port: Number(target.port || 5432), noDelay: true })
    let asked = false
    client.on("data", () => (asked = true)).on("error", () => database.destroy())
    database.on("error", () => client.destroy())
    database.on("data", () => {
      if (asked) roundTrips++
      asked = false
    })
    client.pipe(database).pipe(client)
  })
  await once(server.listen(0, "127.0.0.1").unref(), "listening")
  const url = Object.assign(new URL(target), { host: `127.0.0.1:${server.address().port}` }).href
  return { url, roundTrips: () => roundTrips }
}
