// All that the web GUI asks of the host half. docs/gui.md lists the routes.

import type { Surface } from '../../generated/core.js'
import { describe } from '../dsh/messages.ts'
import type { Context } from '../dsh/types.ts'
import { piecesOf } from '../store/readers.ts'
import type { Swarm } from '../swarm.ts'
import { asset } from './assets.ts'
import { applyControl, saveAsJob } from './controls.ts'
import { changeEdits, diffOfRow } from './edits.ts'
import { frames } from './frames.ts'
import { baseOf, HttpError, mount, type Route, reply } from './http.ts'
import { listing } from './listing.ts'
import { MANIFEST, type Manifest } from './protocol.ts'
import { Scope } from './scope.ts'

const JSON_TYPE = 'application/json'
const LINES_TYPE = 'application/x-ndjson'

/** The routes outlive each `Swarm`, since the settings card must be able to switch the plugin on. */
export function serveGui(ctx: Context, current: () => { surface?: Surface; swarm?: Swarm }) {
  ctx.inject(['connection', 'webServer'], (ctx) => {
    const base = baseOf(ctx)
    const wasm = asset(base, 'core.wasm', 'application/wasm')
    const views = asset(base, 'views.js', 'text/javascript; charset=utf-8')
    const manifest = (): Manifest => {
      const { batchTool, command, teams } = current().surface ?? {}
      return { base, tool: batchTool?.name, command: command?.name, teams, wasm: wasm.path, views: views.path }
    }
    const scoped = (name: string, respond: Scoped): Route => ({
      path: base + name,
      method: 'GET',
      respond: async (request, query) => respond(await Scope.of(current().swarm, query.get('session')), query, request),
    })
    const posted = (name: string, act: (scope: Scope, sent: Record<string, unknown>) => Promise<unknown>): Route => ({
      path: base + name,
      method: 'POST',
      async respond(request) {
        const sent = Object(await request.json().catch(() => undefined))
        return reply(JSON.stringify((await act(await Scope.of(current().swarm, sent.session), sent)) ?? {}), JSON_TYPE)
      },
    })
    const routes: Route[] = [
      { path: MANIFEST, method: 'GET', respond: () => reply(JSON.stringify(manifest()), JSON_TYPE) },
      posted('control', applyControl),
      posted('save', (scope, { run }) => saveAsJob(scope, run, current().surface?.command?.name)),
      posted('edits', changeEdits),
      wasm,
      views,
      ...Object.entries({ events, snapshot, answer, diff, results, list }).map(([name, respond]) =>
        scoped(name, respond),
      ),
    ]
    for (const route of routes) mount(ctx, route)
  })
}

type Scoped = (scope: Scope, query: URLSearchParams, request: Request) => Promise<Response>

/** A stream that makes its next piece only when the reader asks for it. */
function pulled<Piece extends string | Uint8Array>(
  scope: Scope,
  pieces: AsyncGenerator<Piece>,
  wrap = (piece: Piece): string | Uint8Array => piece,
) {
  return new ReadableStream<Uint8Array>({
    async pull(controller) {
      const next = await pieces.next().catch((error) => {
        scope.swarm.ctx.logger.warn(`swarm: ${describe(error)}`)
        throw error
      })
      if (next.done) controller.close()
      else controller.enqueue(Buffer.from(wrap(next.value)))
    },
    cancel: () => void pieces.return(undefined).catch(() => {}),
  })
}

const events: Scoped = async (scope, query, request) => {
  // A request's signal stops following the connection once the request has been collected, so this keeps it.
  const all = frames(scope, query.getAll('key'), () => !request.signal.aborted)
  const body = pulled(scope, all, (frame) => `data: ${frame}\n`)
  return reply(body, 'text/event-stream', { 'cache-control': 'no-store, no-transform', 'x-accel-buffering': 'no' })
}

const snapshot: Scoped = async (scope, query) => reply(pulled(scope, frames(scope, query.getAll('key'))), LINES_TYPE)

const list: Scoped = async (scope) => reply(JSON.stringify(await listing(scope)), JSON_TYPE)

const diff: Scoped = async (scope, query) => reply(JSON.stringify(await diffOfRow(scope, query)), JSON_TYPE)

const answer: Scoped = async (scope, query) => {
  const run = await scope.store.fold(await scope.require(query.get('run')))
  const index = query.get('task') ?? ''
  const text = /^\d{1,9}$/.test(index) && scope.swarm.core.ask(() => run.answer(Number(index)))
  if (!text) throw new HttpError(404, 'The run has no such task.')
  return reply(text, JSON_TYPE)
}

const results: Scoped = async (scope, query) => {
  const id = await scope.require(query.get('run'))
  const run = await scope.store.fold(id)
  const content = pulled(
    scope,
    piecesOf(scope.swarm.core, () => run.resultsFile()),
  )
  return reply(content, LINES_TYPE, { 'content-disposition': `attachment; filename="${id}.jsonl"` })
}
