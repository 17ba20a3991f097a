import { REFUSAL_HEADER } from '../pkg-js/web/protocol.ts'

export const UNREACHABLE = 'unreachable'

/** `refusal` names the cause, where the page has words of its own for it. */
export class RequestError extends Error {
  readonly refusal: string | null

  constructor(message: string, refusal: string | null) {
    super(message)
    this.refusal = refusal
  }
}

export const describe = (error: unknown) => (error instanceof Error ? error.message : String(error))

export const urlOf = (path: string, query: string[][] = []) =>
  new URL(query.length > 0 ? `${path}?${new URLSearchParams(query)}` : path, document.baseURI).href

/** Throws the host's own words if it refuses. A `body` makes it a POST. */
export async function request(url: string, body?: object) {
  const post = body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
  const response = await fetch(url, { ...post, signal: AbortSignal.timeout(60_000) }).catch((error) => {
    throw new RequestError(describe(error), UNREACHABLE)
  })
  if (response.ok) return response
  const words = (await response.text()).slice(0, 400) || `HTTP ${response.status}`
  throw new RequestError(words, response.headers.get(REFUSAL_HEADER))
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
