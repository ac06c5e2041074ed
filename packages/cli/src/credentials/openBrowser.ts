import { spawn } from "node:child_process"
import { once } from "node:events"

/** Opens a web page with the `BROWSER` program or the system's default, and says whether that program started. */
export const openBrowser = async (url: string, env: NodeJS.ProcessEnv): Promise<boolean> => {
  const page = URL.parse(url)
  // The system's opener would also run a file, or the handler of any other scheme.
  if (page?.protocol !== "https:" && page?.protocol !== "http:") return false
  try {
    if (env.BROWSER) {
      // No shell reads the URL, and the browser cannot write to our stdout, which may carry MCP.
      const browser = spawn(env.BROWSER, [page.href], { env, stdio: "ignore", detached: true })
      browser.unref()
      await once(browser, "spawn")
    } else {
      const { default: open } = await import("open")
      await open(page.href)
    }
    return true
  } catch {
    return false
  }
}
