// Stored runs: <DSH home>/swarm/<workspace>/<run id>/. docs/recovery.md describes the files.

import { createHash, randomBytes } from 'node:crypto'
import { existsSync, realpathSync, rmSync } from 'node:fs'
import { readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { hindered, type StoredRun } from '../../generated/core.js'
import { describe } from '../dsh/messages.ts'
import { Journal } from './journal.ts'
import { isLocked, lock } from './lock.ts'

const JOURNAL = 'journal.jsonl'
const LOCK = 'lock'
const RESULTS = 'results.jsonl'

export const newRunId = () => `run-${randomBytes(5).toString('hex')}`

/** A run that this process has locked. */
export class HeldRun {
  readonly id: string
  readonly folder: string
  readonly journal: Journal
  readonly isNew: boolean
  readonly #unlock: () => void
  isDriven = true
  isClosed = false

  constructor(folder: string, unlock: () => void) {
    this.id = basename(folder)
    this.folder = folder
    this.#unlock = unlock
    this.journal = new Journal(join(folder, JOURNAL))
    this.isNew = this.journal.isEmpty
  }

  read() {
    return { id: this.id, journal: this.journal.read(), isAttended: this.isDriven }
  }

  async writeResults(content: Uint8Array) {
    if (this.isClosed) throw new Error('the swarm plugin was unloaded')
    const [draft, path] = [join(this.folder, `${RESULTS}.part`), join(this.folder, RESULTS)]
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
  #isDisposed = false

  constructor(folder: string) {
    this.folder = folder
  }

  journalPath(id: string) {
    return join(this.folder, id, JOURNAL)
  }

  has(id: string) {
    return existsSync(this.journalPath(id))
  }

  /** Locks a run, new or old. Throws if it is being driven, here or in another process. */
  take(id: string) {
    let run: HeldRun | undefined
    try {
      run = this.#hold(id)
    } catch (error) {
      throw hindered({ unstorable: { folder: this.folder, problem: describe(error) } })
    }
    if (!run) throw hindered({ runBusy: id })
    return run
  }

  #hold(id: string): HeldRun | undefined {
    if (this.#isDisposed) throw new Error('the swarm plugin was unloaded')
    const kept = this.#held.get(id)
    if (kept?.isDriven) return undefined
    if (kept) {
      kept.isDriven = true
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

  /** Whether a call is driving the run, here or in another process. */
  isDriven(id: string) {
    return this.#held.get(id)?.isDriven ?? isLocked(join(this.folder, id, LOCK))
  }

  /** Adds a line to the journal of a run, unless a call is driving it. */
  amend(id: string, lineFor: (run: StoredRun) => string | undefined) {
    const run = this.has(id) ? this.#hold(id) : undefined
    if (!run) return
    try {
      const line = lineFor(run.read())
      if (line) run.journal.append(line)
    } finally {
      this.release(run)
    }
  }

  /** A run whose journal is partly in memory stays locked, so that nobody resumes it from the part on disk. */
  release(run: HeldRun) {
    run.isDriven = false
    if (run.journal.problem || !this.#held.has(run.id)) return
    this.#held.delete(run.id)
    run.close()
    if (run.journal.isEmpty) rmSync(run.folder, { recursive: true, force: true })
  }

  async read(id: string): Promise<(StoredRun & { journal: Buffer }) | undefined> {
    if (!this.has(id)) return undefined
    const held = this.#held.get(id)
    if (held) return held.read()
    // The lock first: a run that closes between the two reads must not look crashed.
    const isAttended = isLocked(join(this.folder, id, LOCK))
    return { id, isAttended, journal: await readFile(this.journalPath(id)) }
  }

  async named(prefix: string) {
    const names = existsSync(this.folder) ? await readdir(this.folder) : []
    return names.filter((id) => id.startsWith(prefix) && this.has(id))
  }

  /** The ids of all batch runs, the last one written to first. */
  async ids() {
    const written = async (id: string) => ({ id, at: (await stat(this.journalPath(id))).mtimeMs })
    const runs = await Promise.all((await this.named('run-')).map(written))
    return runs.sort((a, b) => b.at - a.at).map((run) => run.id)
  }

  async list(first: number, count: number) {
    const ids = await this.ids()
    const runs = await Promise.all(ids.slice(first, first + count).map((id) => this.read(id)))
    return { runs: runs.filter((run) => run !== undefined), total: ids.length }
  }

  /** For each phrase, the newest run whose journal holds it. */
  async mentioning(phrases: string[]) {
    const runs: StoredRun[] = []
    let missing = phrases
    for (const id of missing.length > 0 ? await this.ids() : []) {
      const run = await this.read(id)
      const rest = missing.filter((phrase) => !run?.journal.includes(phrase))
      if (run && rest.length < missing.length) runs.push(run)
      missing = rest
      if (missing.length === 0) break
    }
    return runs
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
  readonly #stores = new Map<string, Store>()

  constructor(root: string) {
    this.#root = root
  }

  of(workspace: string) {
    const path = realpathSync.native(workspace)
    const name = `${basename(path).slice(0, 40)}-${createHash('sha256').update(path).digest('hex').slice(0, 12)}`
    const store = this.#stores.get(name) ?? new Store(join(this.#root, name))
    this.#stores.set(name, store)
    return store
  }

  dispose() {
    for (const store of this.#stores.values()) store.dispose()
  }
}
