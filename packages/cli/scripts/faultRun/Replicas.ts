import { PROCESSES } from "./orders.ts"
import type { Result, StdioProcess } from "./StdioProcess.ts"

export interface Replicas {
  call(replica: number, name: string, args: object): Promise<Result | undefined>
  /** Whether there was a process to kill. */
  kill(replica: number): boolean
  stop(): Promise<unknown>
}

/** Processes that are started again when next needed, as a client would do. */
export function keepReplicas(start: (replica: number) => StdioProcess): Replicas {
  const running = Array.from<StdioProcess | undefined>({ length: PROCESSES })
  function processOf(replica: number): StdioProcess {
    if (running[replica]) return running[replica]
    const started = start(replica)
    void started.ended.then(() => (running[replica] = undefined))
    return (running[replica] = started)
  }
  return {
    call: (replica, name, args) => processOf(replica).call(name, args),
    kill: (replica) => running[replica]?.child.kill("SIGKILL") ?? false,
    stop: () =>
      Promise.all(
        running
          .filter((one) => one !== undefined)
          .map(({ child, ended }) => {
            child.stdin?.end()
            return ended
          }),
      ),
  }
}
