// Carries out the core's orders about worktrees.

import { dirname, join } from 'node:path'
import { type DriveId, hindered, type Payload } from '../generated/core.js'
import type { Core } from './core.ts'
import type { Drives } from './drives.ts'
import { describe } from './dsh/messages.ts'
import { workspaceOf } from './dsh/sessions.ts'
import type { Agent, Context } from './dsh/types.ts'
import { Workspace } from './files/workspace.ts'
import type { Task } from './git/changes.ts'
import { layOut } from './git/layout.ts'
import { findRepository } from './git/repository.ts'
import type { Base } from './git/worktree.ts'
import { needsSweeping, Worktrees } from './git/worktrees.ts'
import type { Stores } from './store/store.ts'

export class Isolation {
  readonly #ctx: Context
  readonly #core: () => Core
  readonly #drives: Drives
  readonly #stores: Stores
  /** By the folder of a workspace's runs. */
  readonly #opened = new Map<string, Promise<Worktrees>>()
  /** All workers of one call start from the same state. */
  readonly #bases = new WeakMap<object, Promise<Base>>()
  #isClosed = false

  constructor(ctx: Context, core: () => Core, drives: Drives, stores: Stores) {
    this.#ctx = ctx
    this.#core = core
    this.#drives = drives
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

  /** Gives the worker's directory. */
  async checkout(id: DriveId, index: number, key: string) {
    const drive = this.#drive(id)
    const worktrees = await this.#worktrees(drive.lead)
    if (drive.run.isNew) layOut(dirname(drive.run.folder), drive.run.id)
    return worktrees.checkout({ key, run: drive.run.id, index }, () => {
      const base = this.#bases.get(drive) ?? worktrees.base()
      this.#bases.set(drive, base)
      return base.catch((error) => {
        this.#bases.delete(drive)
        throw error
      })
    })
  }

  async collect(order: Payload<'collect'>) {
    const { drive, task } = order
    const edits = await this.#carryOut(order, (worktrees, task) => worktrees.collect(task)).catch((error) => ({
      files: [],
      problem: describe(error),
    }))
    this.#core().send({ collected: { drive, task, edits } })
  }

  async merge(order: Payload<'merge'>) {
    const { drive, task } = order
    const { conflicts, problem } = await this.#carryOut(order, (worktrees, task) => {
      this.#requireWritable(this.#drive(drive).lead)
      return worktrees.merge(task)
    }).catch((error) => ({ conflicts: [], problem: describe(error) }))
    this.#core().send({ merged: { drive, task, conflicts, problem } })
  }

  /** Once this resolves, nothing more is written, and another instance may take over the worktrees. */
  async close() {
    this.#isClosed = true
    await Promise.allSettled([...this.#opened.values()].map(async (opened) => (await opened).close()))
  }

  async #carryOut<T>(order: Payload<'merge'>, operation: (worktrees: Worktrees, task: Task) => Promise<T>) {
    const { lead, run } = this.#drive(order.drive)
    return operation(await this.#worktrees(lead), { key: order.key, run: run.id, index: order.task })
  }

  #drive(id: DriveId) {
    const drive = this.#drives.get(id)
    if (!drive) throw new Error('its run has ended')
    return drive
  }

  #requireWritable(lead: Agent) {
    if (new Workspace(this.#ctx, lead).isReadOnly) throw hindered('readOnly')
  }

  #worktrees(lead: Agent) {
    if (this.#isClosed) throw new Error('The swarm plugin was unloaded.')
    const store = this.#stores.of(workspaceOf(lead))
    const open = async () => {
      const repository = await findRepository(workspaceOf(lead))
      return new Worktrees(repository, {
        folder: store.folder,
        mergeLock: join(this.#stores.of(repository.top).folder, 'merge.lock'),
        isDriven: (run) => store.isDriven(run),
        amend: ({ run, index }, edits) =>
          store.amend(run, (stored) => this.#core().ask((host) => host.amendmentLine(stored, index, edits))),
      })
    }
    const opened = this.#opened.get(store.folder) ?? open()
    this.#opened.set(store.folder, opened)
    opened.catch(() => this.#opened.delete(store.folder))
    return opened
  }
}
