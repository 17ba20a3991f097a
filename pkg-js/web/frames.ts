// Frames for one reader. Each is made only when the reader has taken the one before, from the journal and a cursor.

import { setImmediate as nextTurn } from 'node:timers/promises'
import { Cursor, type Engine, lookUp } from '../../generated/core.js'
import { linesFrom } from '../store/journal.ts'
import type { Scope } from './scope.ts'

const TICK_MS = 30
/** For a run that another process has open. */
const DISK_TICK_MS = 500
const LINE_FEED = 10

interface Followed {
  cursor: Cursor
  dueAt: number
}

/** Where the runs stand that `keys` name (see `Key` in the core). Then all news, for as long as `isOpen`. */
export async function* frames(scope: Scope, keys: string[], isOpen = () => false) {
  const unresolved = new Set(keys)
  const followed = new Map<string, Followed>()
  let heartbeatAt = 0
  try {
    for (;;) {
      for (const key of unresolved) {
        const start = await resolve(scope, key)
        if (!start) continue
        unresolved.delete(key)
        const earlier = followed.get(start.id)
        earlier?.cursor.free()
        const position = earlier ? 0 : start.cursor
        const lastByte = position > 0 ? scope.store.file(start.id).read(position - 1, 1)[0] : undefined
        followed.set(start.id, { cursor: new Cursor(key, start.id, position, lastByte), dueAt: 0 })
        yield* news(scope, followed, start.id)
      }
      for (const run of followed.keys()) yield* news(scope, followed, run)
      if (performance.now() >= heartbeatAt) {
        heartbeatAt = performance.now() + Cursor.heartbeatMs()
        yield `${Cursor.heartbeat()}\n`
      }
      if (isOpen()) await tick(scope)
      if (!isOpen() || scope.swarm.isUnloaded) return
    }
  } finally {
    for (const { cursor } of followed.values()) cursor.free()
  }
}

/** A task's end cuts this short, to get out ahead of the next worker's start, which keeps the host and the page busy. */
async function tick({ swarm: { runs } }: Scope) {
  const { promise, resolve } = Promise.withResolvers<void>()
  const timer = setTimeout(resolve, TICK_MS).unref()
  runs.onEnding.add(resolve)
  await promise
  runs.onEnding.delete(resolve)
  clearTimeout(timer)
}

/** Nothing while the call may still open a run, and an empty id if there is none. */
async function resolve(scope: Scope, key: string) {
  const { swarm, session } = scope
  const lookup = swarm.core.ask((engine) => lookUp(engine, key, session, Boolean(swarm.ctx.agents.get(session))))
  if ('notYet' in lookup) return undefined
  if ('run' in lookup) return (await scope.has(lookup.run.id)) ? lookup.run : { id: '', cursor: 0 }
  return { id: (await scope.openedBy(lookup.stored.call, lookup.stored.before)) ?? '', cursor: 0 }
}

async function* news({ swarm: { core, runs }, store }: Scope, followed: Map<string, Followed>, id: string) {
  const entry = followed.get(id)
  if (!entry || performance.now() < entry.dueAt) return
  const { cursor } = entry
  // The lock first: a run that closes during the reading must not look crashed.
  const isAttended = id !== '' && store.isActive(id)
  for (let hasMore = true; hasMore; ) {
    const first = cursor.position
    const piece = id ? linesFrom(store.file(id), first) : { lines: new Uint8Array(), hasMore: false }
    hasMore = piece.hasMore
    const next = (engine: Engine) =>
      cursor.next(engine, piece.lines.subarray(cursor.position - first), hasMore, runs.find(id), isAttended, Date.now())
    do {
      const frame = core.ask(next)
      if (frame) yield frame
    } while (piece.lines.includes(LINE_FEED, cursor.position - first))
    if (hasMore) await nextTurn()
  }
  entry.dueAt = runs.find(id) === undefined ? performance.now() + DISK_TICK_MS : 0
  if (isAttended) return
  followed.delete(id)
  cursor.free()
}
