export const describe = (error: unknown) => (error instanceof Error ? error.message : String(error))

export const urlOf = (path: string, query: string[][] = []) =>
  new URL(query.length > 0 ? `${path}?${new URLSearchParams(query)}` : path, document.baseURI).href

/** Throws the host's own words if it refuses. A `body` makes it a POST. */
export async function request(url: string, body?: object) {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
  const response = await fetch(url, { ...post, signal: AbortSignal.timeout(60_000) })
  if (!response.ok) throw new Error((await response.text()).slice(0, 400) || `HTTP ${response.status}`)
  return response
}
