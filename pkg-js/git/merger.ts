// Carries out the steps of a merge, as the core gives them, under a lock that all processes share.

import { randomBytes } from 'node:crypto'
import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { type FileChange, Merge, type MergeOutcome, type MergeStep, type StepResult } from '../../generated/core.js'
import { codeOf, describe } from '../dsh/messages.ts'
import { awaitLock } from '../store/lock.ts'
import type { Change, Changes, Task } from './changes.ts'
import { readJson, writeJson } from './disk.ts'
import type { Snapshots } from './snapshots.ts'
import { Staging } from './staging.ts'

const PLAN = 'merge.json'
const BUSY = ['EPERM', 'EBUSY', 'EACCES']

/** A merge that is under way. It has files only while some of them may be swapped. */
interface Plan {
  task: Task
  staging: string
  files: FileChange[]
}

export const hasOpenMerge = (store: string) => existsSync(join(store, PLAN))

export class Merger {
  readonly #snapshots: Snapshots
  readonly #changes: Changes
  readonly #plan: string
  readonly #lock: string
  readonly #signal: AbortSignal

  constructor(snapshots: Snapshots, changes: Changes, store: string, lock: string, signal: AbortSignal) {
    this.#snapshots = snapshots
    this.#changes = changes
    this.#plan = join(store, PLAN)
    this.#lock = lock
    this.#signal = signal
  }

  /** Runs `action` while no merge is half written. `onRecovered` hears of one that a crash had cut short. */
  async exclusively<T>(onRecovered: (task: Task, problem?: string) => void, action: () => Promise<T>) {
    const unlock = await awaitLock(this.#lock, this.#signal)
    try {
      await this.#recover(onRecovered)
      return await action()
    } finally {
      unlock()
    }
  }

  /** Only inside `exclusively`. */
  async merge(task: Task): Promise<MergeOutcome> {
    const change = this.#changes.read(task.key)
    if (!change) throw new Error('Its saved change has been deleted.')
    return change.applied ? { conflicts: [] } : this.write(task, change, change.files)
  }

  /** Puts `files` in for the change. Only inside `exclusively`. */
  write(task: Task, change: Change, files: FileChange[]) {
    const plan = { task, staging: `.swarm-merge-${randomBytes(4).toString('hex')}`, files: [] }
    return this.#follow(Merge.begin(files, this.#snapshots.repository.prefix), plan, change)
  }

  async #recover(onRecovered: (task: Task, problem?: string) => void) {
    const plan = readJson<Plan>(this.#plan)
    if (!plan) return
    const change = this.#changes.read(plan.task.key)
    const { problem } = await this.#follow(Merge.recover(plan.files, Boolean(change?.applied)), plan, change)
    onRecovered(plan.task, problem)
    if (readJson<Plan>(this.#plan)?.files.length) throw new Error(problem)
  }

  async #follow(merge: Merge, plan: Plan, change: Change | undefined) {
    const staging = new Staging(this.#snapshots, plan.staging)
    try {
      for (let step = merge.step(); ; step = merge.step()) {
        if (step.step === 'finish') return step.outcome
        await nextTurn()
        merge.advance(await this.#perform(step, staging, plan, change as Change).catch(failure))
      }
    } finally {
      merge.free()
    }
  }

  async #perform(step: MergeStep, staging: Staging, plan: Plan, change: Change): Promise<StepResult> {
    switch (step.step) {
      case 'rebase': {
        if (change.undoes) return { differing: change.files.map(({ path }) => path) }
        const present = await this.#snapshots.take()
        const merged = await this.#snapshots.merge(change.base, present, change.tree)
        if (merged.conflicts.length > 0) return { differing: merged.conflicts }
        return { rebased: (await this.#snapshots.compare(present, merged.tree)).changes }
      }
      case 'inspect':
        return unless(await staging.inspect(step.changes))
      case 'stage':
        await staging.clean()
        await writeJson(this.#plan, { ...plan, files: [] })
        await staging.stage(step.changes)
        await writeJson(this.#plan, { ...plan, files: step.changes })
        break
      case 'swap':
        return unless(staging.swap(step.slot, step.change) ? [] : [step.change.path])
      case 'verify':
        return unless(await staging.verify(step.changes))
      case 'commit':
        await this.#changes.markApplied(plan.task, change, step.changes)
        break
      case 'restore':
        return unless((await staging.restore(step.slot, step.change)) ? [] : [step.change.path])
      case 'clean':
        // A rollback goes by what is in the staging folder, so none may be tried once that is half gone.
        if (!this.#changes.read(plan.task.key)?.applied) await writeJson(this.#plan, { ...plan, files: [] })
        else if (change.undoes) await this.#changes.markUndone(change.undoes.tasks)
        await staging.clean()
        rmSync(this.#plan, { force: true })
        break
      case 'wait':
        await sleep(step.ms)
    }
    return 'done'
  }
}

const unless = (differing: string[]): StepResult => (differing.length > 0 ? { differing } : 'done')

const failure = (error: unknown): StepResult =>
  BUSY.includes(codeOf(error) ?? '') ? { busy: describe(error) } : { failed: describe(error) }
