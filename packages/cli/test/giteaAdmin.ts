// Needs a Gitea of its own: TEST_GITEA_URL is its root, and TEST_GITEA_TOKEN an administrator's token.
import { randomUUID } from "node:crypto"
import type { Page } from "playwright-core"

export const { TEST_GITEA_URL: GITEA = "", TEST_GITEA_TOKEN: token } = process.env

export const GITEA_FLAGS = ["--openapi", `${GITEA}/swagger.v1.json`, "--base-url", `${GITEA}/api/v1`]

/** A POST if it has a body. */
export async function asAdministrator<A = Record<string, string>>(path: string, body?: object): Promise<A> {
  const headers = { authorization: `token ${token}`, "content-type": "application/json" }
  const posted = body && { method: "POST", body: JSON.stringify(body) }
  return (await (await fetch(`${GITEA}/api/v1${path}`, { headers, ...posted })).json()) as A
}

export async function newPerson() {
  const [username, password] = [`u${randomUUID().slice(0, 8)}`, randomUUID()]
  const email = `${username}@example.com`
  await asAdministrator("/admin/users", { username, password, email, must_change_password: false })
  return {
    username,
    email,
    /** On Gitea's own pages, at their first sign-in to an application. */
    signIn: async (page: Page) => {
      await page.fill("#user_name", username)
      await page.fill("#password", password)
      await page.press("#password", "Enter")
      await page.click("#authorize-app")
    },
  }
}

export const newApplication = (redirectUri: string) =>
  asAdministrator<{ client_id: string; client_secret: string }>("/user/applications/oauth2", {
    name: randomUUID(),
    confidential_client: true,
    redirect_uris: [redirectUri],
  })
