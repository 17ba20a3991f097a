// Stored runs: <DSH home>/swarm/<workspace>/<run id>/. docs/internals.md describes the files.

import { createHash, randomBytes } from 'node:crypto'
import { existsSync, realpathSync, rmSync } from 'node:fs'
import { readdir, rename, rm, stat, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { hostError, type Outline, openedAt, type StoredRun } from '../../generated/core.js'
import type { Core } from '../core.ts'
import { describe } from '../dsh/messages.ts'
import { Journal, type JournalFile, onDisk } from './journal.ts'
import { isLocked, lock } from './lock.ts'
import { Readers } from './readers.ts'

const JOURNAL = 'journal.jsonl'
const LOCK = 'lock'
/** Some file systems keep times to two seconds. */
const FILE_TIME_SLACK_MS = 2000

export const newRunId = () => `run-${randomBytes(5).toString('hex')}`

/** A run that this process has locked. */
export class HeldRun {
  readonly id: string
  readonly folder: string
  readonly journal: Journal
  readonly isNew: boolean
  readonly #unlock: () => void
  isActive = true
  isClosed = false

  constructor(folder: string, unlock: () => void) {
    this.id = basename(folder)
    this.folder = folder
    this.#unlock = unlock
    this.journal = new Journal(join(folder, JOURNAL))
    this.isNew = this.journal.size === 0
  }

  /** Replaces a file in the run's folder, and gives its path. */
  async write(name: string, content: string | AsyncIterable<Uint8Array>) {
    if (this.isClosed) throw new Error('the swarm plugin was unloaded')
    const [draft, path] = [join(this.folder, `${name}.part`), join(this.folder, name)]
    try {
      await writeFile(draft, content, { mode: 0o600 })
      await rename(draft, path)
    } finally {
      await rm(draft, { force: true })
    }
    return path
  }

  close() {
    this.isClosed = true
    this.journal.close()
    this.#unlock()
  }
}

/** The runs of one workspace. */
export class Store {
  readonly folder: string
  readonly #held = new Map<string, HeldRun>()
  readonly #readers: Readers
  readonly #outlines = new Map<string, { size: number; outline?: Outline }>()
  #isDisposed = false

  constructor(folder: string, core: () => Core) {
    this.folder = folder
    this.#readers = new Readers(core)
  }

  journalPath(id: string) {
    return join(this.folder, id, JOURNAL)
  }

  has(id: string) {
    return existsSync(this.journalPath(id))
  }

  /** Locks a run, new or old. Throws if a call has it open, here or in another process. */
  take(id: string) {
    let run: HeldRun | undefined
    try {
      run = this.#hold(id)
    } catch (error) {
      throw hostError({ unstorable: { folder: this.folder, problem: describe(error) } })
    }
    if (!run) throw hostError({ runBusy: id })
    return run
  }

  #hold(id: string): HeldRun | undefined {
    if (this.#isDisposed) throw new Error('the swarm plugin was unloaded')
    const kept = this.#held.get(id)
    if (kept?.isActive) return undefined
    if (kept) {
      kept.isActive = true
      kept.journal.retry()
      return kept
    }
    const folder = join(this.folder, id)
    const unlock = lock(join(folder, LOCK))
    if (!unlock) return undefined
    try {
      const run = new HeldRun(folder, unlock)
      this.#held.set(id, run)
      return run
    } catch (error) {
      unlock()
      throw error
    }
  }

  /** Whether a call has the run open, here or in another process. */
  isActive(id: string) {
    return this.#held.get(id)?.isActive ?? isLocked(join(this.folder, id, LOCK))
  }

  /** Adds a line to the journal of a run, unless a call has it open. */
  async amend(id: string, lineFor: (run: StoredRun) => string | undefined) {
    // Most of the reading is done before the lock is taken, so that no call finds the run busy.
    const held = (await this.read(id)) && this.#hold(id)
    if (!held) return
    try {
      const line = lineFor(this.foldNow(id))
      if (line) held.journal.append(line)
    } finally {
      this.release(held)
    }
  }

  /** A run whose journal is partly in memory stays locked, so that nobody resumes it from the part on disk. */
  release(run: HeldRun) {
    run.isActive = false
    if (run.journal.problem || !this.#held.has(run.id)) return
    this.#held.delete(run.id)
    run.close()
    if (run.journal.size === 0) rmSync(run.folder, { recursive: true, force: true })
  }

  /** Deletes a run's journal, and so the run, unless it is open or has grown past `size`. */
  forget(id: string, size: number) {
    const held = this.has(id) && !this.#held.has(id) && this.#hold(id)
    if (!held) return false
    try {
      if (held.journal.size > size) return false
      rmSync(this.journalPath(id))
      return true
    } finally {
      this.release(held)
    }
  }

  /** The lines that the disk refused are part of it while the run is held. */
  file(id: string): JournalFile {
    const current = () => this.#held.get(id)?.journal ?? onDisk(this.journalPath(id))
    return {
      get size() {
        return current().size
      },
      read: (offset, length) => current().read(offset, length),
    }
  }

  /** Use the run at once: the next reading of it may change it. */
  async read(id: string) {
    return this.has(id) ? this.fold(id) : undefined
  }

  /** For a run that is known to exist. */
  async fold(id: string) {
    // The lock first: a run that closes during the reading must not look crashed.
    const isActive = this.isActive(id)
    const run = await this.#readers.read(id, this.file(id))
    run.setAttended(isActive)
    return run
  }

  /** For a run that this process has locked, and has read most of already. */
  foldNow(id: string) {
    for (;;) {
      const { run, hasMore } = this.#readers.step(id, this.file(id))
      if (!hasMore) return run
    }
  }

  /** For a run whose fold exists already. */
  adopt(id: string, run: StoredRun) {
    this.#readers.keep(id, run)
  }

  /** Pages ask often, so a journal is read only if it has grown, and `isEnough` says that the old outline is not. */
  async outline(id: string, isEnough: (outline: Outline) => boolean = () => false) {
    const [known, size] = [this.#outlines.get(id), this.file(id).size]
    if (size > 0 && known && (known.size === size || (known.outline && isEnough(known.outline)))) return known.outline
    const outline = (await this.read(id))?.outline()
    if (size > 0) this.#outlines.set(id, { size, outline })
    return outline
  }

  async named(prefix: string) {
    const names = existsSync(this.folder) ? await readdir(this.folder) : []
    return names.filter((id) => id.startsWith(prefix) && this.has(id))
  }

  /** All batch runs, the last one written to first. */
  async newestFirst() {
    // Another process may be cleaning.
    const written = async (id: string) => ({ id, at: (await stat(this.journalPath(id)).catch(() => {}))?.mtimeMs ?? 0 })
    const runs = await Promise.all((await this.named('run-')).map(written))
    return runs.sort((a, b) => b.at - a.at)
  }

  /** The runs are handles of their own, which the core may use up. */
  async list(first: number, count: number) {
    const [all, runs] = [await this.newestFirst(), [] as StoredRun[]]
    for (const { id } of all.slice(first, first + count)) {
      const run = await this.read(id)
      if (run) runs.push(run.share())
    }
    return { runs, total: all.length }
  }

  /** For each worker, the newest run that it worked in. */
  async *withWorkers(agents: string[]) {
    let missing = agents
    for (const { id } of missing.length > 0 ? await this.newestFirst() : []) {
      const run = await this.read(id)
      const rest = missing.filter((agent) => !run?.hasWorker(agent))
      if (run && rest.length < missing.length) yield run
      missing = rest
      if (missing.length === 0) return
    }
  }

  /** The run that a tool call opened last, up to a time. */
  async openedBy(session: string, call: string, before = Number.MAX_SAFE_INTEGER) {
    let latest: { id: string; at: number } | undefined
    for (const { id, at: written } of await this.newestFirst()) {
      if (latest && written < latest.at - FILE_TIME_SLACK_MS) break
      const outline = await this.outline(id)
      const at = outline && openedAt(outline, session, call, before)
      if (at !== undefined && at > (latest?.at ?? -1)) latest = { id, at }
    }
    return latest?.id
  }

  forgetFolds() {
    this.#readers.clear()
  }

  dispose() {
    this.#isDisposed = true
    for (const run of this.#held.values()) {
      run.journal.retry()
      run.close()
    }
    this.#held.clear()
  }
}

export class Stores {
  readonly #root: string
  readonly #core: () => Core
  readonly #stores = new Map<string, Store>()

  constructor(root: string, core: () => Core) {
    this.#root = root
    this.#core = core
  }

  of(workspace: string) {
    const path = realpathSync.native(workspace)
    const name = `${basename(path).slice(0, 40)}-${createHash('sha256').update(path).digest('hex').slice(0, 12)}`
    return this.#named(name)
  }

  #named(name: string) {
    const store = this.#stores.get(name) ?? new Store(join(this.#root, name), this.#core)
    this.#stores.set(name, store)
    return store
  }

  /** Where a run is that `here` lacks. Stores go by the workspace's path, so a renamed one leaves its runs behind. */
  async elsewhere(here: Store, run: string) {
    const names = here.has(run) ? [] : await readdir(this.#root).catch(() => [])
    const store = names.map((name) => this.#named(name)).find((store) => store.has(run))
    const stored = await store?.read(run)
    const workspace = stored && this.#core().ask(() => stored.workspace())
    return store && workspace ? { run, workspace, folder: store.folder, here: here.folder } : undefined
  }

  async refuseIfElsewhere(here: Store, run: string) {
    const runElsewhere = await this.elsewhere(here, run)
    if (runElsewhere) throw hostError({ runElsewhere })
  }

  /** After a crash of the core. */
  forgetFolds() {
    for (const store of this.#stores.values()) store.forgetFolds()
  }

  dispose() {
    for (const store of this.#stores.values()) store.dispose()
  }
}
