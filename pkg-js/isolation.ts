// Carries out the worktree operations that the core asks for.

import { dirname, join } from 'node:path'
import { hostError, type Payload, type RunHandle, type Start } from '../generated/core.js'
import type { Core } from './core.ts'
import { describe } from './dsh/messages.ts'
import { workspaceOf } from './dsh/sessions.ts'
import type { Agent, Context } from './dsh/types.ts'
import { Workspace } from './files/workspace.ts'
import type { Task } from './git/changes.ts'
import { layOut } from './git/layout.ts'
import { findRepository } from './git/repository.ts'
import type { Base } from './git/worktree.ts'
import { needsSweeping, Worktrees } from './git/worktrees.ts'
import type { ActiveRuns } from './runs.ts'
import type { Stores } from './store/store.ts'

export class Isolation {
  readonly #ctx: Context
  readonly #core: () => Core
  readonly #runs: ActiveRuns
  readonly #stores: Stores
  /** By the folder of a workspace's runs. */
  readonly #opened = new Map<string, Promise<Worktrees>>()
  /** All workers of one call start from the same state. */
  readonly #bases = new WeakMap<object, Promise<Base>>()
  #isClosed = false

  constructor(ctx: Context, core: () => Core, runs: ActiveRuns, stores: Stores) {
    this.#ctx = ctx
    this.#core = core
    this.#runs = runs
    this.#stores = stores
  }

  /** Throws the reason why this lead cannot have an isolated run. */
  async require(lead: Agent) {
    this.#requireWritable(lead)
    await (await this.#worktrees(lead)).refresh()
  }

  async sweep(lead: Agent) {
    if (needsSweeping(this.#stores.of(workspaceOf(lead)).folder)) await (await this.#worktrees(lead)).sweep()
  }

  /** Gives the worker's directory, and its prompt as it reads there. */
  async checkout({ run: id, task: index, prompt }: Start, key: string) {
    const run = this.#run(id)
    const worktrees = await this.#worktrees(run.lead)
    if (run.held.isNew) layOut(dirname(run.held.folder), run.held.id)
    const cwd = await worktrees.checkout({ key, run: run.held.id, index }, () => {
      const base = this.#bases.get(run) ?? worktrees.base(run.held.id)
      this.#bases.set(run, base)
      return base.catch((error) => {
        this.#bases.delete(run)
        throw error
      })
    })
    return { cwd, prompt: prompt && worktrees.relocate(prompt, key, workspaceOf(run.lead)) }
  }

  /** Removes what only served the call's workers. */
  async finish(id: RunHandle) {
    const run = this.#runs.get(id)
    const opened = run && this.#opened.get(dirname(run.held.folder))
    if (!opened || !this.#bases.has(run)) return
    await opened.then((worktrees) => worktrees.discardBases(run.held.id)).catch(() => 'The next sweep tries again.')
  }

  async collect(effect: Payload<'collect'>) {
    const { run, task } = effect
    const edits = await this.#carryOut(effect, (worktrees, task) => worktrees.collect(task)).catch((error) => ({
      files: [],
      problem: describe(error),
    }))
    this.#core().send({ collected: { run, task, edits } })
  }

  async merge(effect: Payload<'merge'>) {
    const { run, task } = effect
    const { conflicts, problem } = await this.#carryOut(effect, (worktrees, task) => {
      this.#requireWritable(this.#run(run).lead)
      return worktrees.merge(task)
    }).catch((error) => ({ conflicts: [], problem: describe(error) }))
    this.#core().send({ merged: { run, task, conflicts, problem } })
  }

  /** Once this resolves, nothing more is written, and another instance may take over the worktrees. */
  async close() {
    this.#isClosed = true
    await Promise.allSettled([...this.#opened.values()].map(async (opened) => (await opened).close()))
  }

  async #carryOut<T>(effect: Payload<'merge'>, operation: (worktrees: Worktrees, task: Task) => Promise<T>) {
    const { lead, held } = this.#run(effect.run)
    return operation(await this.#worktrees(lead), { key: effect.key, run: held.id, index: effect.task })
  }

  #run(id: RunHandle) {
    const run = this.#runs.get(id)
    if (!run) throw new Error('its run has ended')
    return run
  }

  #requireWritable(lead: Agent) {
    if (new Workspace(this.#ctx, lead).isReadOnly) throw hostError('readOnly')
  }

  #worktrees(lead: Agent) {
    if (this.#isClosed) throw new Error('The swarm plugin was unloaded.')
    const store = this.#stores.of(workspaceOf(lead))
    const open = async () => {
      const repository = await findRepository(workspaceOf(lead))
      return new Worktrees(repository, {
        folder: store.folder,
        mergeLock: join(this.#stores.of(repository.top).folder, 'merge.lock'),
        isActive: (run) => store.isActive(run),
        amend: ({ run, index }, edits) =>
          store
            .amend(run, (stored) => this.#core().ask(() => stored.amendmentLine(index, edits)))
            .catch((error) => this.#ctx.logger.warn(`swarm: ${describe(error)}`)),
      })
    }
    const opened = this.#opened.get(store.folder) ?? open()
    this.#opened.set(store.folder, opened)
    opened.catch(() => this.#opened.delete(store.folder))
    return opened
  }
}
