// Carries out the core's orders about worktrees.

import { realpathSync } from 'node:fs'
import { join } from 'node:path'
import { type DriveId, hindered, type Payload } from '../generated/core.js'
import { describe } from './dsh/messages.ts'
import { workspaceOf } from './dsh/sessions.ts'
import type { Agent } from './dsh/types.ts'
import { Workspace } from './files/workspace.ts'
import { Repository } from './git/repository.ts'
import { Worktrees } from './git/worktrees.ts'
import type { Swarm } from './swarm.ts'

export class Isolation {
  readonly #swarm: Swarm
  /** By the folder of a workspace's runs. */
  readonly #opened = new Map<string, Promise<Worktrees>>()
  /** All workers of one call start from the same state. */
  readonly #bases = new WeakMap<object, Promise<string>>()

  constructor(swarm: Swarm) {
    this.#swarm = swarm
  }

  /** Throws the reason why this lead cannot have an isolated run. */
  async require(lead: Agent) {
    this.#requireWritable(lead)
    await (await this.#worktrees(lead)).refresh()
  }

  async sweep(lead: Agent) {
    const { folder } = this.#swarm.stores.of(workspaceOf(lead))
    if (Worktrees.needSweeping(folder)) await (await this.#worktrees(lead)).sweep()
  }

  /** Gives the worker's directory. */
  async checkout(id: DriveId, key: string) {
    const drive = this.#drive(id)
    const worktrees = await this.#worktrees(drive.lead)
    return worktrees.checkout(key, () => {
      const base = this.#bases.get(drive) ?? worktrees.base()
      this.#bases.set(drive, base)
      return base
    })
  }

  async collect({ drive, task, key }: Payload<'collect'>) {
    const collect = async () => (await this.#worktrees(this.#drive(drive).lead)).collect(key)
    const edits = await collect().catch((error) => ({ files: [], problem: describe(error) }))
    this.#swarm.core.send({ collected: { drive, task, edits } })
  }

  async merge({ drive, task, key }: Payload<'merge'>) {
    const merge = async () => {
      const { lead } = this.#drive(drive)
      this.#requireWritable(lead)
      return (await this.#worktrees(lead)).merge(key, realpathSync(workspaceOf(lead)))
    }
    const outcome = await merge().then(
      (conflicts) => ({ conflicts, problem: undefined }),
      (error) => ({ conflicts: [], problem: describe(error) }),
    )
    this.#swarm.core.send({ merged: { drive, task, ...outcome } })
  }

  #drive(id: DriveId) {
    const drive = this.#swarm.drives.get(id)
    if (!drive) throw new Error('its run has ended')
    return drive
  }

  #requireWritable(lead: Agent) {
    if (new Workspace(this.#swarm.ctx, lead).isReadOnly) throw hindered('readOnly')
  }

  #worktrees(lead: Agent) {
    const { folder } = this.#swarm.stores.of(workspaceOf(lead))
    const opened =
      this.#opened.get(folder) ??
      Repository.open(workspaceOf(lead), join(folder, 'git')).then((it) => new Worktrees(it, folder))
    this.#opened.set(folder, opened)
    opened.catch(() => this.#opened.delete(folder))
    return opened
  }
}
