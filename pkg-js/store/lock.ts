// Node has no flock, and lock files outlive a killed process. SQLite, which Node does have, takes the operating
// system's lock, which ends with its process. The database itself stays empty.

import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

const BUSY = 5
/** Outlasts another process's look at the lock. */
const PATIENCE_MS = 50
const POLL_MS = 15

/** Returns the way to release the lock, or nothing if someone holds it. */
function hold(path: string, sql: string): (() => void) | undefined {
  const database = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(path)
  try {
    database.exec(sql)
    return () => database.close()
  } catch (error) {
    database.close()
    if ((error as { errcode?: number }).errcode === BUSY) return undefined
    throw error
  }
}

export function lock(path: string, patienceMs = PATIENCE_MS) {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  // Only if it is missing: closing any handle on the file would drop a lock that this process holds.
  if (!existsSync(path)) writeFileSync(path, '', { flag: 'a', mode: 0o600 })
  return hold(path, `PRAGMA busy_timeout = ${patienceMs}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`)
}

/** Waits without blocking the process. */
export async function awaitLock(path: string, signal: AbortSignal) {
  for (;;) {
    signal.throwIfAborted()
    const unlock = lock(path, 0)
    if (unlock) return unlock
    await sleep(POLL_MS * (1 + Math.random()))
  }
}

export function isLocked(path: string) {
  if (!existsSync(path)) return false
  const release = hold(path, 'PRAGMA schema_version')
  release?.()
  return !release
}
