// Frames for one reader. Each is made only when the reader has taken the one before, from the journal and a cursor.

import { Feed } from '../../generated/core.js'
import { now } from '../core.ts'
import type { Scope } from './scope.ts'

const TICK_MS = 30
/** A run that this process does not drive can only be read whole, from the disk. */
const DISK_TICK_MS = 500
const LINE_FEED = 10

interface Followed {
  feed: Feed
  dueAt: number
}

/** Where the runs stand that `keys` name (see `Key` in the core). Then all news, for as long as `isOpen`. */
export async function* frames(scope: Scope, keys: string[], isOpen = () => false) {
  const unresolved = new Set(keys)
  const followed = new Map<string, Followed>()
  let beatAt = 0
  try {
    for (;;) {
      for (const key of unresolved) {
        const start = await resolve(scope, key)
        if (!start) continue
        unresolved.delete(key)
        const earlier = followed.get(start.run)
        earlier?.feed.free()
        followed.set(start.run, { feed: new Feed(key, start.run, earlier ? 0 : start.cursor), dueAt: 0 })
        yield* news(scope, followed, start.run)
      }
      for (const run of followed.keys()) yield* news(scope, followed, run)
      if (now() >= beatAt) {
        beatAt = now() + Feed.heartbeatMs()
        yield `${Feed.heartbeat()}\n`
      }
      if (isOpen()) await tick(scope)
      if (!isOpen() || scope.swarm.isUnloaded) return
    }
  } finally {
    for (const { feed } of followed.values()) feed.free()
  }
}

/** A task's end cuts this short, to get out ahead of the next worker's start, which keeps the host and the page busy. */
async function tick({ swarm: { drives } }: Scope) {
  const { promise, resolve } = Promise.withResolvers<void>()
  const timer = setTimeout(resolve, TICK_MS).unref()
  drives.onEnding.add(resolve)
  await promise
  drives.onEnding.delete(resolve)
  clearTimeout(timer)
}

/** Nothing while the call may still open a run, and an empty id if there is none. */
async function resolve(scope: Scope, text: string) {
  const { swarm, session } = scope
  const key = swarm.core.ask((host) => host.readKey(text))
  if ('run' in key) {
    const { id, cursor } = key.run
    // An idle team is asked about at each new message, which must not cost a reading of its history.
    const team = swarm.teams.of(session).find((team) => team.id === id)
    const held = cursor > 0 && team && swarm.drives.get(team.drive)?.run.journal.since(cursor - 1)
    if (held && held[0] === LINE_FEED) return { run: id, cursor }
    const run = await scope.find(id)
    // After a power cut, the journal may be shorter than what the browser saw.
    return { run: run?.id ?? '', cursor: run?.journal[cursor - 1] === LINE_FEED ? cursor : 0 }
  }
  const { id: call, open } = key.call
  const live = swarm.drives.runOf(session, call)
  // Call ids recur after a restart, so an open call must not be matched with a stored run.
  if (!live && open && swarm.ctx.agents.get(session)) return undefined
  return { run: live ?? (await scope.openedBy(call)) ?? '', cursor: 0 }
}

async function* news(scope: Scope, followed: Map<string, Followed>, run: string) {
  const { core, drives } = scope.swarm
  const entry = followed.get(run)
  if (!entry || now() < entry.dueAt) return
  const { feed } = entry
  const first = feed.cursor
  const drive = drives.find(run)
  const held = drive === undefined ? undefined : drives.get(drive)?.run.journal.since(first)
  const stored = held || !run ? undefined : await scope.store.read(run)
  const unread = held ?? stored?.journal.subarray(first) ?? new Uint8Array()
  const isAttended = Boolean(held || stored?.isAttended)
  do {
    const frame = core.ask((host) => feed.next(host, unread.subarray(feed.cursor - first), drive, isAttended, now()))
    if (!frame) break
    yield frame
  } while (feed.cursor < first + unread.length)
  entry.dueAt = held ? 0 : now() + DISK_TICK_MS
  if (isAttended) return
  followed.delete(run)
  feed.free()
}
