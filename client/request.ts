import { REFUSAL_HEADER } from '../pkg-js/web/protocol.ts'
import { withData } from '../pkg-js/words/refusal.ts'

export const describe = (error: unknown) => (error instanceof Error ? error.message : String(error))

export const urlOf = (path: string, query: string[][] = []) =>
  new URL(query.length > 0 ? `${path}?${new URLSearchParams(query)}` : path, document.baseURI).href

/** Throws the host's own words if it refuses. A `body` makes it a POST. */
export async function request(url: string, body?: object) {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
  const response = await fetch(url, { ...post, signal: AbortSignal.timeout(60_000) }).catch((error) => {
    throw withData(new Error(describe(error)), 'unreachable')
  })
  if (response.ok) return response
  const words = (await response.text()).slice(0, 400) || `HTTP ${response.status}`
  const refusal = response.headers.get(REFUSAL_HEADER)
  throw Object.assign(new Error(words), { coded: refusal && decodeURIComponent(refusal) })
}

/** Each line as it arrives, so that the page can work on one while the host makes the next. */
export async function* linesOf(url: string): AsyncGenerator<string, undefined> {
  const reader = (await request(url)).body?.getReader()
  const decoder = new TextDecoder()
  let start = ''
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = decoder.decode(chunk.value, { stream: true }).split('\n')
    lines[0] = start + lines[0]
    start = lines.pop() ?? ''
    yield* lines
  }
  if (start) yield start
}
