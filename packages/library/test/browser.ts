type Fetch = (request: Request) => Promise<Response>

export interface Shown {
  readonly url: string
  readonly status: number
  readonly html: string
  /** What a person reads. */
  readonly text: string
  readonly csrf: string
}

/** A person's browser, as far as redirects, cookies and a form go. */
export function browserOn(send: Fetch = fetch, cookies = new Map<string, string>()) {
  const setCookies: Array<string> = []
  async function visit(
    url: string,
    form?: Record<string, string>,
    origin = new URL(url).origin,
  ): Promise<Shown> {
    const cookie = [...cookies].map((pair) => pair.join("=")).join("; ")
    const posted = form && { method: "POST", body: new URLSearchParams(form), headers: { cookie, origin } }
    const response = await send(new Request(url, { redirect: "manual", headers: { cookie }, ...posted }))
    for (const set of response.headers.getSetCookie()) {
      const [, name = "", value = ""] = /^([^=]+)=([^;]*)/.exec(set) ?? []
      cookies.set(name, value)
      setCookies.push(set)
    }
    const location = response.headers.get("location")
    if (location) return visit(new URL(location, url).href)
    const html = await response.text()
    const text = html
      .replace(/<head>.*<\/head>|<[^>]+>/gs, "")
      .replaceAll("&#39;", "'")
      .replace(/\s+/g, " ")
    return {
      url,
      status: response.status,
      html,
      text,
      csrf: /name="csrf" value="([^"]+)"/.exec(html)?.[1] ?? "",
    }
  }
  const decide = async (url: string, decision: "approve" | "decline", reason = "") =>
    visit(url, { decision, reason, csrf: (await visit(url)).csrf })
  return { visit, decide, cookies, setCookies }
}
