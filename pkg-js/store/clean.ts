// The disk that a workspace's runs use, and the removal of old ones. No link is ever followed.

import { lstat, readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { isRunId } from '../../generated/core.js'
import type { Core } from '../core.ts'
import type { Store } from './store.ts'

/** Isolation keeps an entry in these for a run, or for each of its tasks. */
const BY_RUN = ['trees', 'worktrees', 'ignored', 'dependencies']
/** What all isolated runs share. */
const SHARED = ['snapshots']

const namesIn = (folder: string) => readdir(folder).catch((): string[] => [])

export async function diskUse(path: string): Promise<number> {
  const stats = await lstat(path).catch(() => undefined)
  if (!stats?.isDirectory()) return stats?.size ?? 0
  const sizes = await Promise.all((await namesIn(path)).map((name) => diskUse(join(path, name))))
  return sizes.reduce((sum, size) => sum + size, 0)
}

async function remove(paths: string[]) {
  let bytes = 0
  for (const path of paths) {
    bytes += await diskUse(path)
    await rm(path, { recursive: true, force: true, maxRetries: 5 })
  }
  return bytes
}

export async function clean(core: Core, store: Store, days: number) {
  const expired = new Map<string, number>()
  const needed = new Set<string>()
  let [removed, bytes, unapplied] = [0, 0, 0]
  for (const id of (await store.named('')).filter(isRunId)) {
    const size = store.file(id).size
    const run = await store.read(id)
    const retention = core.ask(() => run?.retention(Date.now(), days))
    if (retention?.isExpired && !retention.hasUnappliedEdits) expired.set(id, size)
    else for (const earlier of retention?.reliesOn ?? []) needed.add(earlier)
    if (retention?.isExpired && retention.hasUnappliedEdits) unapplied++
  }
  const inside = async (name: string) => ({ name, entries: await namesIn(join(store.folder, name)) })
  const beside = await Promise.all(BY_RUN.map(inside))
  for (const [id, size] of expired) {
    if (needed.has(id) || !store.forget(id, size)) continue
    const own = beside.flatMap(({ name, entries }) =>
      entries
        .filter((key) => key === id || key.startsWith(`${id}-`) || key.startsWith(`${id}.`))
        .map((key) => join(store.folder, name, key)),
    )
    bytes += size + (await remove([...own, join(store.folder, id)]))
    removed++
  }
  if (removed > 0 && (await store.named('run-')).length === 0) {
    bytes += await remove(SHARED.map((name) => join(store.folder, name)))
  }
  return { removed, bytes, days, unapplied }
}
