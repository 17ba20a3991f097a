// The worktrees of one workspace. A worker's edits are always in its worktree, in a patch, or in the user's files: they
// leave one place only after they have reached the next.

import { randomUUID } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { type Edits, type MergeOutcome, namesPackages, type Rebased } from '../../generated/core.js'
import { describe } from '../dsh/messages.ts'
import { awaitLock } from '../store/lock.ts'
import { Changes, firstTaskOf, type Task } from './changes.ts'
import { Dependencies } from './dependencies.ts'
import { readJson, writeJson, writeWhole } from './disk.ts'
import { environmentOf, type Place, preparePython } from './environment.ts'
import { History, type Step } from './history.ts'
import { prune, worktreePath } from './layout.ts'
import { hasOpenMerge, Merger } from './merger.ts'
import { relocate } from './relocate.ts'
import { findRepository, listRefs, type Repository, resolveName } from './repository.ts'
import { reversed, Snapshots } from './snapshots.ts'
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

const pathsOf = (steps: Step[]) => [...new Set(steps.flatMap(({ files }) => files.map(({ path }) => path)))].sort()

/** Whether a crash may have left something in this store. It costs no git command. */
export const needsSweeping = (store: string) =>
  hasOpenMerge(store) || ['worktrees', COPIES].some((name) => foldersIn(store, name).length > 0)

export class Worktrees {
  readonly #runs: Runs
  readonly #snapshots: Snapshots
  readonly #changes: Changes
  readonly #merger: Merger
  readonly #history: History
  readonly #closing = new AbortController()
  readonly #locks = new Map<string, () => void>()
  readonly #queues = new Map<string, Promise<unknown>>()
  /** By run, then by key: the packages of the workers that changed what the project needs. */
  readonly #installs = new Map<string, Map<string, string>>()
  #branches: Map<string, string> | undefined
  #python: string | undefined

  constructor(repository: Repository, runs: Runs) {
    const { signal } = this.#closing
    setMaxListeners(0, signal)
    this.#runs = runs
    this.#snapshots = new Snapshots(repository, join(runs.folder, 'snapshots'), signal)
    this.#changes = new Changes(this.#snapshots, runs.folder)
    this.#merger = new Merger(this.#snapshots, this.#changes, runs.folder, runs.mergeLock, signal)
    this.#history = new History(this.#snapshots, this.#changes, runs.folder)
  }

  /** Reads again where the repository is and what it ignores. Throws if it is gone. */
  async refresh() {
    const { top, prefix } = this.#snapshots.repository
    this.#snapshots.repository = await findRepository(join(top, prefix))
    this.#branches = await findBranches(this.#snapshots.repository)
    this.#python = await preparePython(this.#snapshots.repository.top, this.#runs.folder)
  }

  /** The user's files as they are now, with no merge half written. Call `discardBases` when the run closes. */
  base(run: string) {
    return this.#inTurn(run, async (): Promise<Base> => {
      const { repository } = this.#snapshots
      const tree = await this.#present()
      const copy = join(this.#runs.folder, COPIES, `${run}.${randomUUID()}`)
      const dependencies = await Dependencies.copy(repository.top, copy, this.#closing.signal)
      return { tree, dependencies, commit: await this.#commit(tree), refs: await listRefs(repository) }
    })
  }

  /** The same dependencies, with the user's files as they are by now. */
  async advance(base: Base): Promise<Base> {
    return this.#moved(base, await this.#inTurn('', () => this.#present()))
  }

  /** Removes a run's copy of the dependencies. */
  discardBases(run: string) {
    const { folder } = this.#runs
    this.#installs.delete(run)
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
        const installs = this.#installsFor(task.run, [task.key])
        if (saved?.redo) await worktree.create(await this.#moved(fresh, saved.redo.base), saved.redo.tree, installs)
        else if (saved && !saved.applied && saved.files.length > 0) {
          const present = await this.advance(fresh)
          const { tree, conflicts } = await this.#snapshots.merge(saved.base, present.tree, saved.tree)
          if (conflicts.length === 0) await worktree.create(present, tree, installs)
          else await worktree.create(await this.#moved(fresh, saved.base), saved.tree, installs)
        } else await worktree.create(fresh, fresh.tree, installs)
      }
      await worktree.takeBackIgnored()
      return this.#placeOf(worktree).folder
    })
  }

  /** The variables for a command in a task's worktree. */
  environment(key: string) {
    return environmentOf(this.#snapshots.repository.top, worktreePath(this.#runs.folder, key), this.#python)
  }

  /** Runs a command in a worktree that is checked out. */
  visit<T>(task: Task, action: (place: Place) => Promise<T>) {
    return this.#inTurn(task.key, async () => {
      const worktree = await this.#hold(task)
      return worktree.withoutTraces(() => action(this.#placeOf(worktree)))
    })
  }

  /** Merges changes onto the user's files in a worktree of their own, without those that clash, and acts there. */
  trial<Change extends { key: string; task: number }, T>(
    run: string,
    base: Base,
    changes: Change[],
    action: (place: Place, merged: Change[]) => Promise<T>,
  ) {
    const home = join(this.#runs.folder, COPIES, `${run}.${randomUUID()}`)
    return this.#inTurn(home, async () => {
      const present = changes.length > 0 ? await this.advance(base) : base
      const [merged, clashes]: [Change[], [number, string[]][]] = [[], []]
      let { tree } = present
      for (const change of changes) {
        const saved = this.#changes.read(change.key)
        const next = saved && !saved.applied ? await this.#snapshots.merge(saved.base, tree, saved.tree) : undefined
        if (next?.conflicts.length) clashes.push([change.task, next.conflicts])
        else {
          merged.push(change)
          tree = next?.tree ?? tree
        }
      }
      if (clashes.length > 0 && merged.length === 0) return { clashes }
      const worktree = new Worktree(this.#snapshots, this.#runs.folder, '', home)
      try {
        await worktree.create(
          present,
          tree,
          this.#installsFor(
            run,
            merged.map(({ key }) => key),
          ),
        )
        return { clashes, result: await action(this.#placeOf(worktree), merged) }
      } finally {
        void this.#inTurn(run, () => this.#snapshots.discard(home)).catch(() => 'The next sweep tries again.')
      }
    })
  }

  /** Makes the user's files, with as much of the task's change as still fits, what its next worktree holds. */
  rebase({ key }: Task) {
    return this.#inTurn('', async (): Promise<Rebased> => {
      const [saved, base] = [this.#changes.read(key), await this.#present()]
      if (!saved) throw new Error('Its saved change has been deleted.')
      const { tree, conflicts } = await this.#snapshots.merge(saved.base, base, saved.tree)
      const clashes = ({ path }: { path: string }) => conflicts.includes(path)
      const fitting = (await this.#snapshots.compare(base, tree)).changes.filter((change) => !clashes(change))
      const start = await this.#snapshots.withChanges(base, fitting)
      await this.#changes.write(key, { ...saved, redo: { base, tree: start, conflicts } })
      // A file that was renamed meanwhile conflicts under its new name.
      const lost = saved.files.filter((own) => clashes(own) || !fitting.some(({ path }) => path === own.path))
      return { conflicts, diff: conflicts.length > 0 ? `${await this.#snapshots.patchOf(lost)}` : '' }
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
      let conflicts: string[] | undefined
      try {
        const worktree = await this.#hold(task)
        const { base } = worktree
        if (base) conflicts = await this.#save(task, worktree, base)
        worktree.markSaved()
        await this.#discard(worktree, task.key).catch(() => 'The edits are safe, and the next sweep tries again.')
      } finally {
        this.#release(task.key)
      }
      return { ...this.#changes.editsOf(task), ...(conflicts && { conflicts }) }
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

  /** Puts a task's patch in even where it conflicts. Gives the files that do, as `marked`. */
  force(task: Task) {
    return this.#alone(async () => {
      const saved = this.#changes.read(task.key)
      if (!saved || saved.applied || saved.files.length === 0) return undefined
      const present = await this.#snapshots.take()
      const { tree, conflicts: marked } = await this.#snapshots.merge(saved.base, present, saved.tree)
      const { changes } = await this.#snapshots.compare(present, tree)
      return { ...(await this.#merger.write(task, saved, changes)), marked, files: changes.length }
    })
  }

  /** What these tasks of a run have in the user's files, as a patch. */
  diff(run: string, tasks: Task[], index?: number) {
    return this.#alone(async () => {
      const { steps, known } = await this.#steps(run, tasks, index)
      return { known, patch: await this.#history.diff(steps) }
    })
  }

  /** Takes those steps out, whole or not at all, once a patch of what goes is saved. */
  undo(run: string, tasks: Task[], index?: number) {
    return this.#alone(async (): Promise<MergeOutcome & { files: number; known: string[]; patch?: string }> => {
      const { steps, known } = await this.#steps(run, tasks, index)
      const [files, reverse] = [pathsOf(steps).length, await this.#history.reverse(steps)]
      if ('conflicts' in reverse || steps.length === 0) return { conflicts: [], ...reverse, files, known }
      const key = `${run}-undo${this.#changes.undos(run).length + 1}`
      const undone = tasks.filter((task) => steps.some((step) => step.index === task.index))
      const change = { base: '', tree: '', ...reverse, undoes: { steps: steps.map(({ id }) => id), tasks: undone } }
      const patch = this.#changes.patchPath(key)
      await writeWhole(patch, await this.#snapshots.patchOf(reversed(reverse.files)))
      await this.#changes.write(key, change)
      return { ...(await this.#merger.write({ key, run, index: -1 }, change, change.files)), files, known, patch }
    })
  }

  /** A task's saved patch, while it is not applied. */
  async unapplied(task: Task) {
    const { patch } = this.#changes.editsOf(task)
    return patch ? readFile(patch) : undefined
  }

  get top() {
    return this.#snapshots.repository.top
  }

  get prefix() {
    return this.#snapshots.repository.prefix
  }

  /** What a task's row is to say, by what is on the disk. */
  editsOf(task: Task) {
    return this.#changes.read(task.key) && this.#changes.editsOf(task)
  }

  /** Tidies up after a crash: settles a merge that was begun, and collects the worktrees of runs that have stopped. */
  async sweep() {
    const { folder, isActive, amend } = this.#runs
    if (hasOpenMerge(folder)) await this.#alone(async () => {})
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

  readonly #onRecovered = async (task: Task, problem?: string) => {
    for (const it of this.#changes.read(task.key)?.undoes?.tasks ?? [task]) await this.#amend(it, problem)
  }

  async #save({ key, run }: Task, worktree: Worktree, base: string) {
    const kept = join(this.#runs.folder, COPIES, `${run}.${randomUUID()}`)
    const conflicts = await this.#changes.save(key, base, await worktree.save(kept))
    this.#installs.get(run)?.delete(key)
    if (existsSync(kept) && namesPackages(this.#changes.read(key)?.files.map(({ path }) => path) ?? []))
      this.#installs.set(run, (this.#installs.get(run) ?? new Map()).set(key, kept))
    else await this.#snapshots.discard(kept).catch(() => 'It goes with the run.')
    return conflicts
  }

  /** Those of the changes that have landed, and of these. */
  #installsFor(run: string, keys: string[]) {
    const all = [...(this.#installs.get(run) ?? [])]
    return all.filter(([key]) => keys.includes(key) || this.#changes.read(key)?.applied).map(([, kept]) => kept)
  }

  #alone<T>(action: () => Promise<T>) {
    return this.#inTurn('', () => this.#merger.exclusively(this.#onRecovered, action))
  }

  #present() {
    return this.#merger.exclusively(this.#onRecovered, () => this.#snapshots.take())
  }

  async #moved(base: Base, tree: string): Promise<Base> {
    return tree === base.tree ? base : { ...base, tree, commit: await this.#commit(tree) }
  }

  /** The steps that still stand, and the files of all that the run has taken. */
  async #steps(run: string, tasks: Task[], index: number | undefined) {
    const [all, undone] = [await this.#history.steps(run, tasks), this.#changes.undoneSteps(run)]
    const steps = all.filter((step) => !undone.has(step.id) && (index === undefined || step.index === index))
    return { steps, known: pathsOf(all) }
  }

  #placeOf(worktree: Worktree): Place {
    const { top, prefix } = this.#snapshots.repository
    const folder = join(worktree.folder, ...prefix.split('/'))
    mkdirSync(folder, { recursive: true })
    return { folder, env: environmentOf(top, worktree.folder, this.#python) }
  }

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
