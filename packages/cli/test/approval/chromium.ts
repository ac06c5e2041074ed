import type { Browser, Page } from "playwright-core"
import { beforeAll, onTestFinished } from "vitest"
import { ACCOUNT } from "../../../testing/test/issuer.ts"

export const executablePath = process.env.TEST_CHROMIUM

/** Starts Chromium for a suite, and gives a way to open a page as someone whom the issuer knows. */
export function useChromium(): (url: string, account?: string) => Promise<Page> {
  let browser: Browser
  beforeAll(async () => {
    browser = await (await import("playwright-core")).chromium.launch({ executablePath })
    return () => browser.close()
  })

  return async (url, account = ACCOUNT) => {
    const context = await browser.newContext()
    onTestFinished(() => context.close())
    await context.addCookies([{ name: "account", value: account, url: "http://127.0.0.1" }])
    const page = await context.newPage()
    await page.goto(url)
    return page
  }
}

export const button = (page: Page, name: string) => page.getByRole("button", { name })

export const shows = (page: Page, name: string | RegExp) =>
  page.getByRole("heading", { level: 1, name }).waitFor()
