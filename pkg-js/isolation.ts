// Carries out the worktree operations that the core asks for.

import { realpath } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { hostError, type Payload, type RunHandle, type Start } from '../generated/core.js'
import type { Core } from './core.ts'
import { describe } from './dsh/messages.ts'
import { workspaceOf } from './dsh/sessions.ts'
import type { Agent, Context } from './dsh/types.ts'
import { Workspace } from './files/workspace.ts'
import type { Task } from './git/changes.ts'
import type { Place } from './git/environment.ts'
import { layOut } from './git/layout.ts'
import { findRepository, type Repository } from './git/repository.ts'
import type { Base } from './git/worktree.ts'
import { needsSweeping, Worktrees } from './git/worktrees.ts'
import type { ActiveRun, ActiveRuns } from './runs.ts'
import { awaitLock } from './store/lock.ts'
import type { Stores } from './store/store.ts'

/** A run that a call has locked. It need not be open yet. */
export type Owner = Pick<ActiveRun, 'lead' | 'held'>

export class Isolation {
  readonly #ctx: Context
  readonly #core: () => Core
  readonly #runs: ActiveRuns
  readonly #stores: Stores
  /** By the folder of a workspace's runs. */
  readonly #opened = new Map<string, Promise<Worktrees>>()
  /** By run. The workers of one call start from the same state, unless they need other tasks. */
  readonly #bases = new Map<string, Promise<Base>>()
  #isClosed = false

  constructor(ctx: Context, core: () => Core, runs: ActiveRuns, stores: Stores) {
    this.#ctx = ctx
    this.#core = core
    this.#runs = runs
    this.#stores = stores
  }

  /** Throws the reason why this lead cannot have an isolated run. */
  async require({ lead, held }: Owner) {
    this.#requireWritable(lead)
    this.#bases.delete(held.id)
    await (await this.#worktrees(lead)).refresh()
  }

  async sweep(lead: Agent) {
    if (needsSweeping(this.#stores.of(workspaceOf(lead)).folder)) await (await this.#worktrees(lead)).sweep()
  }

  /** Gives the worker's directory, and its prompt as it reads there. */
  async checkout({ run: id, task: index, prompt, follows }: Start, key: string) {
    const run = this.#run(id)
    const worktrees = await this.#worktrees(run.lead)
    if (run.held.isNew) layOut(dirname(run.held.folder), run.held.id)
    const cwd = await worktrees.checkout({ key, run: run.held.id, index }, async () => {
      const base = await this.#base(run, worktrees)
      return follows ? worktrees.advance(base) : base
    })
    const env = worktrees.environment(key)
    return { cwd, env, prompt: prompt && worktrees.relocate(prompt, key, workspaceOf(run.lead)) }
  }

  /** Acts in a task's worktree, which a crash may have turned into a patch. */
  async visit<T>(run: Owner, key: string, index: number, action: (place: Place) => Promise<T>) {
    const [worktrees, task] = [await this.#worktrees(run.lead), { key, run: run.held.id, index }]
    await worktrees.checkout(task, () => this.#base(run, worktrees))
    return worktrees.visit(task, action)
  }

  /** Waits until no other run, in any process, is between a trial and its landing. Gives the way to unlock. */
  async lockTrials({ lead }: Owner, signal: AbortSignal) {
    const { top } = await this.#worktrees(lead)
    return awaitLock(join(this.#stores.of(top).folder, 'trial.lock'), signal)
  }

  async trial<Change extends { key: string; task: number }, T>(
    run: Owner,
    changes: Change[],
    action: (place: Place, merged: Change[]) => Promise<T>,
  ) {
    const worktrees = await this.#worktrees(run.lead)
    return worktrees.trial(run.held.id, await this.#base(run, worktrees), changes, action)
  }

  async rebase(effect: Payload<'rebase'>) {
    const { run, task } = effect
    const rebased = await this.#carryOut(effect, (worktrees, task) => worktrees.rebase(task)).catch(
      (error) => void this.#ctx.logger.warn(`swarm: ${describe(error)}`),
    )
    this.#core().send({ rebased: { run, task, rebased } })
  }

  /** For looking at a run's edits and taking them back, which in a shared tree needs no repository. */
  async review<T>(workspace: string, action: (worktrees: Worktrees) => Promise<T>) {
    const top = await realpath(workspace)
    if (await findRepository(top).catch(() => undefined)) return action(await this.#of(workspace))
    const worktrees = this.#open(workspace, { top, prefix: '', commonDir: '', objectFormat: 'sha1', excludesFile: '' })
    return action(worktrees).finally(() => worktrees.close())
  }

  /** Removes what only served the call's workers. */
  async finish(run: Owner | undefined) {
    const opened = run && this.#opened.get(dirname(run.held.folder))
    if (!opened || !this.#bases.delete(run.held.id)) return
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

  #base({ held: { id } }: Owner, worktrees: Worktrees) {
    const base = this.#bases.get(id) ?? worktrees.base(id)
    this.#bases.set(id, base)
    base.catch(() => this.#bases.delete(id))
    return base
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
    return this.#of(workspaceOf(lead))
  }

  #of(workspace: string) {
    if (this.#isClosed) throw new Error('The swarm plugin was unloaded.')
    const store = this.#stores.of(workspace)
    const opened =
      this.#opened.get(store.folder) ?? findRepository(workspace).then((found) => this.#open(workspace, found))
    this.#opened.set(store.folder, opened)
    opened.catch(() => this.#opened.delete(store.folder))
    return opened
  }

  #open(workspace: string, repository: Repository) {
    const store = this.#stores.of(workspace)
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
}
