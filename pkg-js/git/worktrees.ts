// The worktrees of one workspace. A worker's edits are always in its worktree, in a patch, or in the user's files: they
// leave one place only after they have reached the next.

import { randomUUID } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { Edits, MergeOutcome } from '../../generated/core.js'
import { describe } from '../dsh/messages.ts'
import { awaitLock } from '../store/lock.ts'
import { Changes, firstTaskOf, type Task } from './changes.ts'
import { Dependencies } from './dependencies.ts'
import { readJson, writeJson } from './disk.ts'
import { prune, worktreePath } from './layout.ts'
import { hasOpenMerge, Merger } from './merger.ts'
import { relocate } from './relocate.ts'
import { findRepository, listRefs, type Repository, resolveName } from './repository.ts'
import { Snapshots } from './snapshots.ts'
import { findBranches, importBranch, importWorktree } from './version1.ts'
import { type Base, Worktree } from './worktree.ts'

/** How long to wait for another process that is putting a worktree away. */
const PATIENCE_MS = 30_000
/** Names the task that has a worktree, where that is not the one that it was made for. */
const OWNER = 'task.json'
const COPIES = 'dependencies'

/** The stored runs that the worktrees belong to. */
export interface Runs {
  folder: string
  /** One for all workspaces of the repository. */
  mergeLock: string
  isActive(run: string): boolean
  /** Brings a row up to date, where no call is driving its run. */
  amend(task: Task, edits: Edits): Promise<void>
}

const foldersIn = (store: string, name: string) => {
  const found = existsSync(join(store, name)) ? readdirSync(join(store, name), { withFileTypes: true }) : []
  return found.filter((entry) => entry.isDirectory()).map((entry) => entry.name)
}

/** Whether a crash may have left something in this store. It costs no git command. */
export const needsSweeping = (store: string) =>
  hasOpenMerge(store) || ['worktrees', COPIES].some((name) => foldersIn(store, name).length > 0)

export class Worktrees {
  readonly #runs: Runs
  readonly #snapshots: Snapshots
  readonly #changes: Changes
  readonly #merger: Merger
  readonly #closing = new AbortController()
  readonly #locks = new Map<string, () => void>()
  readonly #queues = new Map<string, Promise<unknown>>()
  #branches: Map<string, string> | undefined

  constructor(repository: Repository, runs: Runs) {
    const { signal } = this.#closing
    setMaxListeners(0, signal)
    this.#runs = runs
    this.#snapshots = new Snapshots(repository, join(runs.folder, 'snapshots'), signal)
    this.#changes = new Changes(this.#snapshots, runs.folder)
    this.#merger = new Merger(this.#snapshots, this.#changes, runs.folder, runs.mergeLock, signal)
  }

  /** Reads again where the repository is and what it ignores. Throws if it is gone. */
  async refresh() {
    const { top, prefix } = this.#snapshots.repository
    this.#snapshots.repository = await findRepository(join(top, prefix))
    this.#branches = await findBranches(this.#snapshots.repository)
  }

  /** The user's files as they are now, with no merge half written. Call `discardBases` when the run closes. */
  base(run: string) {
    return this.#inTurn(run, async (): Promise<Base> => {
      const { repository } = this.#snapshots
      const tree = await this.#merger.exclusively(this.#onRecovered, () => this.#snapshots.take())
      const copy = join(this.#runs.folder, COPIES, `${run}.${randomUUID()}`)
      const dependencies = await Dependencies.copy(repository.top, copy, this.#closing.signal)
      return { tree, dependencies, commit: await this.#commit(tree), refs: await listRefs(repository) }
    })
  }

  /** Removes a run's copy of the dependencies. */
  discardBases(run: string) {
    const { folder } = this.#runs
    const copies = foldersIn(folder, COPIES).filter((name) => name.startsWith(`${run}.`))
    return this.#inTurn(run, () =>
      Promise.all(copies.map((name) => this.#snapshots.discard(join(folder, COPIES, name)))),
    )
  }

  /** Gives the worker's directory. A task that has unapplied edits gets them back. */
  checkout(task: Task, base: () => Promise<Base>) {
    return this.#inTurn(task.key, async () => {
      const worktree = await this.#hold(task)
      if (!worktree.base) {
        const [saved, fresh] = [this.#changes.read(task.key), await base()]
        if (saved && !saved.applied && saved.files.length > 0) {
          await worktree.create({ ...fresh, tree: saved.base, commit: await this.#commit(saved.base) }, saved.tree)
        } else await worktree.create(fresh, fresh.tree)
      }
      await worktree.takeBackIgnored()
      const folder = join(worktree.folder, ...this.#snapshots.repository.prefix.split('/'))
      mkdirSync(folder, { recursive: true })
      return folder
    })
  }

  /** Points a prompt's absolute paths at the worktree, except those of ignored files that only the user's tree has. */
  relocate(prompt: string, key: string, workspace: string) {
    const { top, prefix } = this.#snapshots.repository
    const folder = worktreePath(this.#runs.folder, key)
    const move = (text: string, from: string, to: string) =>
      relocate(text, from, to, (rest) => existsSync(from + rest) && !existsSync(to + rest))
    const moved = move(prompt, top, folder)
    // The session may know its workspace by a link.
    return resolve(workspace) === resolve(top, prefix) ? moved : move(moved, workspace, resolve(folder, prefix))
  }

  /** Saves a task's edits as a patch, and removes its worktree. */
  collect(task: Task) {
    return this.#inTurn(task.key, async () => {
      try {
        const worktree = await this.#hold(task)
        const { base } = worktree
        if (base) await this.#changes.save(task.key, base, await worktree.save())
        worktree.markSaved()
        await this.#discard(worktree, task.key).catch(() => 'The edits are safe, and the next sweep tries again.')
      } finally {
        this.#release(task.key)
      }
      return this.#changes.editsOf(task)
    })
  }

  /** Merges a task's patch into the user's files, whole or not at all. */
  merge(task: Task): Promise<MergeOutcome> {
    return this.#inTurn('', async () => {
      const outcome = await this.#merger.exclusively(this.#onRecovered, () => this.#merger.merge(task))
      const first = firstTaskOf(task.key)
      if (first.run !== task.run && this.#changes.read(task.key)?.applied) await this.#amend(first)
      return outcome
    })
  }

  /** Tidies up after a crash: settles a merge that was begun, and collects the worktrees of runs that have stopped. */
  async sweep() {
    const { folder, isActive, amend } = this.#runs
    if (hasOpenMerge(folder)) await this.#inTurn('', () => this.#merger.exclusively(this.#onRecovered, async () => {}))
    for (const key of foldersIn(folder, 'worktrees')) {
      const task = readJson<Task>(join(folder, 'worktrees', key, OWNER)) ?? firstTaskOf(key)
      if (this.#locks.has(key) || isActive(task.run) || this.isClosed) continue
      const edits = await this.collect(task).catch((error) => ({ files: [], problem: describe(error) }))
      if (!this.isClosed) await amend(task, edits)
    }
    for (const [run] of foldersIn(folder, COPIES).map((name) => name.split('.')))
      if (!isActive(run)) await this.discardBases(run)
  }

  get isClosed() {
    return this.#closing.signal.aborted
  }

  /** Ends git's commands, lets a merge that is writing files finish, and gives up the worktrees as they are. */
  async close() {
    this.#closing.abort(new Error('The swarm plugin was unloaded.'))
    await Promise.all(this.#queues.values())
    for (const key of this.#locks.keys()) this.#release(key)
  }

  readonly #onRecovered = (task: Task, problem?: string) => this.#amend(task, problem)

  #amend(task: Task, problem?: string) {
    return this.#runs.amend(task, { ...this.#changes.editsOf(task), problem })
  }

  async #commit(tree: string) {
    const head = await resolveName(this.#snapshots.repository, 'HEAD')
    return this.#snapshots.commit(tree, head, 'The working state at the start of a swarm')
  }

  async #hold(task: Task) {
    const { key } = task
    const worktree = new Worktree(this.#snapshots, this.#runs.folder, key)
    if (this.#locks.has(key)) return worktree
    const signal = AbortSignal.any([this.#closing.signal, AbortSignal.timeout(PATIENCE_MS)])
    const unlock = await awaitLock(join(worktree.home, 'lock'), signal).catch((error) =>
      Promise.reject(signal.aborted && !this.isClosed ? new Error('its worktree is in use by another process') : error),
    )
    this.#locks.set(key, unlock)
    try {
      const owner = join(worktree.home, OWNER)
      if (task.run === firstTaskOf(key).run) rmSync(owner, { force: true })
      else await writeJson(owner, task)
      this.#branches ??= await findBranches(this.#snapshots.repository)
      const commit = this.#branches.get(key)
      if (commit) await importBranch(this.#snapshots, this.#changes, this.#runs.folder, key, commit)
      await importWorktree(this.#snapshots, this.#changes, worktree, key)
    } catch (error) {
      this.#release(key)
      throw error
    }
    return worktree
  }

  async #discard(worktree: Worktree, key: string) {
    await worktree.empty()
    prune(this.#runs.folder, key)
    // Windows does not remove a folder that has an open file in it.
    this.#release(key)
    rmSync(worktree.home, { recursive: true, force: true })
  }

  #release(key: string) {
    this.#locks.get(key)?.()
    this.#locks.delete(key)
  }

  /** The key '' stands for the user's files, and a run's id for its bases. */
  #inTurn<T>(key: string, step: () => Promise<T>) {
    const done = (this.#queues.get(key) ?? Promise.resolve()).then(async () => {
      this.#closing.signal.throwIfAborted()
      await this.#snapshots.create()
      return step()
    })
    const settled: Promise<unknown> = Promise.allSettled([done]).then(
      () => this.#queues.get(key) === settled && this.#queues.delete(key),
    )
    this.#queues.set(key, settled)
    return done
  }
}
