import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"

async function start(url: string, env: NodeJS.ProcessEnv): Promise<ChildProcess> {
  if (!env.BROWSER) return (await import("open")).default(url)
  // No shell reads the URL, and the browser cannot write to our stdout, which may carry MCP.
  const browser = spawn(env.BROWSER, [url], { env, stdio: "ignore", detached: true })
  browser.unref()
  await once(browser, "spawn")
  return browser
}

/**
 * Opens a web page with the `BROWSER` program or the system's default, and says whether that program ended well.
 * Some hand the page over and end at once, and others run until the person closes them.
 */
export async function openBrowser(url: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  const page = URL.parse(url)
  // The system's opener would also run a file, or the handler of any other scheme.
  if (page?.protocol !== "https:" && page?.protocol !== "http:") return false
  try {
    const browser = await start(page.href, env)
    if (browser.exitCode === null && browser.signalCode === null) await once(browser, "exit")
    return browser.exitCode === 0
  } catch {
    return false
  }
}
