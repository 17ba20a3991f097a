// All that the web GUI asks of the host half. docs/internals.md lists the routes.

import { readFile } from 'node:fs/promises'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { budgetCap, patchOf, Search, type Surface } from '../../generated/core.js'
import { setUserLanguage } from '../dsh/language.ts'
import { describe } from '../dsh/messages.ts'
import { isTaken, namesSoFar } from '../dsh/tool-names.ts'
import type { Context } from '../dsh/types.ts'
import { gather } from '../files/output-file.ts'
import { isWorkbook } from '../files/tables.ts'
import { piecesOf } from '../store/readers.ts'
import type { Swarm } from '../swarm.ts'
import { asset } from './assets.ts'
import { applyControl, saveAsJob } from './controls.ts'
import { changeEdits, diffOfRow } from './edits.ts'
import { frames } from './frames.ts'
import { baseOf, HttpError, mount, type Route, reply } from './http.ts'
import { inboxOf, listing } from './listing.ts'
import { MANIFEST, type Manifest } from './protocol.ts'
import { Scope } from './scope.ts'

const JSON_TYPE = 'application/json'
const LINES_TYPE = 'application/x-ndjson'
const FORMATS = ['csv', 'xlsx', 'md', 'jsonl']

const json = (value: unknown) => reply(JSON.stringify(value), JSON_TYPE)

/** The page's link names the file, which a name here would override. */
const attachment = (body: BodyInit) => reply(body, 'application/octet-stream', { 'content-disposition': 'attachment' })

/** The routes outlive each `Swarm`, since the settings card must be able to switch the plugin on. */
export function serveGui(ctx: Context, current: () => { surface?: Surface; swarm?: Swarm }) {
  ctx.inject(['connection', 'webServer'], (ctx) => {
    const base = baseOf(ctx)
    const wasm = asset(base, 'core.wasm', 'application/wasm')
    const views = asset(base, 'views.js', 'text/javascript; charset=utf-8')
    const manifest = async (): Promise<Manifest> => {
      const { batchTool, command, teams } = current().surface ?? {}
      const toolNames = batchTool && (await namesSoFar(ctx, batchTool.name))
      return {
        base,
        tool: batchTool?.name,
        toolNames,
        command,
        teams,
        wasm: wasm.path,
        views: views.path,
      }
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
      { path: MANIFEST, method: 'GET', respond: async () => json(await manifest()) },
      {
        path: `${base}taken`,
        method: 'GET',
        respond: (_, query) => json(isTaken(ctx, query.get('name') ?? '', current().surface?.batchTool.name)),
      },
      {
        path: `${base}language`,
        method: 'POST',
        async respond(request) {
          setUserLanguage(Object(await request.json().catch(() => undefined)).language)
          return json({})
        },
      },
      posted('control', applyControl),
      posted('save', (scope, { run }) => saveAsJob(scope, run, current().surface?.command)),
      posted('edits', changeEdits),
      wasm,
      views,
      ...Object.entries({ events, snapshot, answer, search, diff, patch, results, inbox, list, stamp }).map(
        ([name, respond]) => scoped(name, respond),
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

const inbox: Scoped = async (scope, query) => json(await inboxOf(scope, query.get('agent') ?? ''))

const list: Scoped = async (scope) => json(await listing(scope))

/** Changes whenever the card of one of these closed runs would. */
const stamp: Scoped = async (scope, query) => {
  const sizes = []
  for (const id of query.getAll('run')) sizes.push((await scope.has(id)) && scope.store.file(id).size)
  return json([sizes, scope.swarm.core.ask(budgetCap)])
}

async function taskOf(scope: Scope, query: URLSearchParams) {
  const [id, index] = [await scope.require(query.get('run')), query.get('task') ?? '']
  if (!/^\d{1,9}$/.test(index)) throw new HttpError(404, 'The run has no such task.')
  return { run: await scope.store.fold(id), index: Number(index) }
}

const diff: Scoped = async (scope, query) => reply(JSON.stringify(await diffOfRow(scope, query)), JSON_TYPE)

const answer: Scoped = async (scope, query) => {
  const { run, index } = await taskOf(scope, query)
  const text = scope.swarm.core.ask(() => run.answer(index))
  if (!text) throw new HttpError(404, 'The run has no such task.')
  return reply(text, JSON_TYPE)
}

const patch: Scoped = async (scope, query) => {
  const { run, index } = await taskOf(scope, query)
  const file = scope.swarm.core.ask(() => patchOf(run, index))
  if (!file) throw new HttpError(404, 'The task has no unapplied change.')
  return attachment(await readFile(file))
}

const search: Scoped = async (scope, query, request) => {
  const { core } = scope.swarm
  const run = await scope.store.fold(await scope.require(query.get('run')))
  const search = core.ask(() => new Search(query.get('text') ?? ''))
  while (!request.signal.aborted && core.ask(() => search.step(run))) await nextTurn()
  return json([...core.ask(() => search.found())])
}

/** With a `format`, a table. With `output` as well, it is just what an `output_file` of that kind would hold. */
const results: Scoped = async (scope, query) => {
  const [id, format] = [await scope.require(query.get('run')), query.get('format')]
  if (format && !FORMATS.includes(format)) throw new HttpError(400, `The formats are ${FORMATS.join(', ')}.`)
  const [run, name] = [await scope.store.fold(id), `${id}.${format}`]
  const table = () => (query.has('output') ? run.outputFile(name) : run.download(name))
  const pieces = piecesOf(scope.swarm.core, format ? table : () => run.resultsFile())
  return attachment(isWorkbook(name) ? Buffer.concat((await gather(name, pieces)).content) : pulled(scope, pieces))
}
