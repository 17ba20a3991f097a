// Routes with the protection of DSH's own /api. DSH 0.2 gives that only to routes below /api; DSH 0.1 lends it to none.

import type { IncomingMessage, ServerResponse } from 'node:http'
import { pipeline } from 'node:stream/promises'
import { describe } from '../dsh/messages.ts'
import type { Context } from '../dsh/types.ts'
import { jsonOf, type Refusal } from '../words/refusal.ts'
import { REFUSAL_HEADER } from './protocol.ts'

const MOST_BODY_BYTES = 128 * 1024

export interface Route {
  path: string
  method: 'GET' | 'POST'
  respond(request: Request, query: URLSearchParams): Response | Promise<Response>
}

export class HttpError extends Error {
  readonly status: number
  readonly coded?: string

  /** Without a `refusal`, it is a request that only a page which is out of date would make. */
  constructor(status: number, message: string, refusal: Refusal = 'stale') {
    super(message)
    this.status = status
    this.coded = JSON.stringify(refusal)
  }
}

/** For what kept an action from being done. */
export const conflict = (error: unknown) => Object.assign(new HttpError(409, describe(error)), { coded: jsonOf(error) })

export const reply = (body: BodyInit, type: string, headers = {}, status = 200) =>
  new Response(body, {
    status,
    headers: { 'content-type': type, 'cache-control': 'no-store', 'x-content-type-options': 'nosniff', ...headers },
  })

export const baseOf = (ctx: Context) => (ctx.connection.fetch ? 'api/swarm-' : 'swarm-')

export function mount(ctx: Context, route: Route) {
  const path = `/${route.path}`
  const { fetch: routes } = ctx.connection
  ctx.effect(() =>
    routes
      ? routes.register({ path, methods: [route.method], requestBody: 'buffered', fetch: (it) => answer(route, it) })
      : ctx.webServer.register({ kind: 'exact', path, handler: (from, to) => bridge(ctx, route, from, to) }),
  )
}

async function answer(route: Route, request: Request) {
  try {
    // A page of another origin can send the other content types without asking first.
    if (route.method === 'POST' && !/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? '')) {
      throw new HttpError(415, 'The body must be application/json.')
    }
    return await route.respond(request, new URL(request.url).searchParams)
  } catch (error) {
    const json = jsonOf(error)
    const headers = json && { [REFUSAL_HEADER]: encodeURIComponent(json) }
    return reply(describe(error), 'text/plain; charset=utf-8', headers, error instanceof HttpError ? error.status : 500)
  }
}

/** Never rejects, since DSH exits on that. */
async function bridge(ctx: Context, route: Route, from: IncomingMessage, to: ServerResponse) {
  const refusal = rejection(ctx, from) ?? (from.method === route.method ? undefined : 405)
  if (refusal) return void to.writeHead(refusal).end()
  const closed = new AbortController()
  to.once('close', () => closed.abort())
  try {
    const body = route.method === 'POST' ? await bodyOf(from) : null
    if (body === undefined) return void to.writeHead(413).end()
    const init = { method: route.method, headers: from.headers as Record<string, string>, body, signal: closed.signal }
    const response = await answer(route, new Request(new URL(from.url ?? '', 'http://dsh'), init))
    to.writeHead(response.status, Object.fromEntries(response.headers))
    await pipeline(response.body ?? [], to)
  } catch {
    to.destroy()
  }
}

async function bodyOf(request: IncomingMessage) {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of request) {
    size += chunk.length
    if (size <= MOST_BODY_BYTES) chunks.push(chunk)
  }
  return size > MOST_BODY_BYTES ? undefined : Buffer.concat(chunks)
}

/** The checks of DSH 0.1's /api: a name that cannot be rebound by DNS, and a page of this very origin. */
function rejection(ctx: Context, request: IncomingMessage) {
  if (ctx.connection.requestRejection) return ctx.connection.requestRejection(request)
  const { host = '', origin, 'sec-fetch-site': site } = request.headers
  const url = URL.parse(`http://${host}`)
  const names = (trusted: string) => [url?.host, url?.hostname].includes(trusted.toLowerCase())
  const isLoopback = /^(localhost|\[::1\]|127(\.\d+){3})$/.test(url?.hostname ?? '')
  const isOurs = isLoopback || ctx.get('webRuntime')?.trustedHosts?.some(names)
  const isSameOrigin = site !== 'cross-site' && (origin === undefined || URL.parse(origin)?.host === url?.host)
  return isOurs && isSameOrigin ? undefined : 403
}
