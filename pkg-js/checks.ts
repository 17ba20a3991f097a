// Runs a batch's `check`: before any edit, in a worker's worktree, and on changes as they will be merged.

import {
  type CheckResult,
  checkResult,
  hostError,
  type Payload,
  type RunHandle,
  type WorkerId,
} from '../generated/core.js'
import type { Core } from './core.ts'
import { describe } from './dsh/messages.ts'
import { refusalOf, runCommand, shellOf } from './dsh/shell.ts'
import type { Context } from './dsh/types.ts'
import type { Place } from './git/environment.ts'
import type { Isolation, Owner } from './isolation.ts'
import type { ActiveRuns } from './runs.ts'
import type { Tickets } from './tickets.ts'
import { endProcessesOf } from './workers/processes.ts'

const ownerOf = (run: string) => `swarm-check-${run}`
const failure = (error: unknown): CheckResult => ({ error: `The check could not be run: ${describe(error)}` })

export class Checks {
  readonly #ctx: Context
  readonly #core: () => Core
  readonly #runs: ActiveRuns
  readonly #isolation: Isolation
  readonly #tickets: Tickets
  readonly #ofWorkers = new Map<WorkerId, AbortController>()
  readonly #ofRuns = new Map<RunHandle, AbortController>()
  readonly #locks = new Map<RunHandle, () => void>()

  constructor(ctx: Context, core: () => Core, runs: ActiveRuns, isolation: Isolation, tickets: Tickets) {
    this.#ctx = ctx
    this.#core = core
    this.#runs = runs
    this.#isolation = isolation
    this.#tickets = tickets
  }

  /** Throws unless the lead may run each of these. Then ends the checks that a killed DSH has left running. */
  async permit({ lead, held }: Owner, commands: string[], signal: AbortSignal) {
    const shell = shellOf(this.#ctx, lead)
    if (!shell) throw hostError('noShell')
    for (const command of commands) {
      const reason = await refusalOf(this.#ctx, lead, shell, command, signal)
      if (reason !== undefined) throw hostError({ checkDenied: { command, reason } })
    }
    if (!held.isNew) await endProcessesOf([ownerOf(held.id)])
  }

  /** On a copy of the user's files. */
  async baseline(run: Owner, command: string, signal: AbortSignal) {
    const trial = this.#isolation.trial(run, [], (place) => this.#run(run, place, command, signal))
    const { result } = await trial.catch((error) => ({ result: failure(error) }))
    signal.throwIfAborted()
    return result ?? 'passed'
  }

  async verify({ worker, run: id, task, key, command }: Payload<'verify'>) {
    const result = await this.#stoppable(this.#ofWorkers, worker, id, (run, signal) =>
      this.#isolation.visit(run, key, task, (place) => this.#run(run, place, command, signal, worker)),
    ).catch(failure)
    if (this.#runs.get(id)) this.#core().send({ verified: { worker, result } })
  }

  async try({ run: id, changes, also }: Payload<'try'>) {
    const { clashes, result = 'passed' } = await this.#stoppable(this.#ofRuns, id, id, async (run, signal) => {
      if (!this.#locks.has(id)) this.#locks.set(id, await this.#isolation.lockTrials(run, signal))
      return this.#isolation.trial(run, changes, async (place, merged) => {
        for (const command of new Set([...also, ...merged.map((change) => change.command)])) {
          const result = await this.#run(run, place, command, signal)
          if (result !== 'passed') return result
        }
      })
    }).catch((error) => ({ clashes: [], result: failure(error) }))
    if (this.#runs.get(id)) this.#core().send({ tried: { run: id, trial: { clashes, result } } })
  }

  stopWorker(worker: WorkerId) {
    this.#ofWorkers.get(worker)?.abort()
  }

  stopTrial(run: RunHandle) {
    this.#ofRuns.get(run)?.abort()
  }

  unlock(run: RunHandle) {
    this.#locks.get(run)?.()
    this.#locks.delete(run)
  }

  /** For when no core is left to hear of them. */
  abandon() {
    for (const run of this.#locks.keys()) this.unlock(run)
    for (const stop of [...this.#ofWorkers.values(), ...this.#ofRuns.values()]) stop.abort()
  }

  async #stoppable<T>(
    stops: Map<number, AbortController>,
    key: number,
    id: RunHandle,
    action: (run: Owner, signal: AbortSignal) => Promise<T>,
  ) {
    const [run, stop] = [this.#runs.get(id), new AbortController()]
    if (!run) throw new Error('its run has ended')
    stops.set(key, stop)
    try {
      return await run.inCallContext(() => action(run, stop.signal))
    } finally {
      if (stops.get(key) === stop) stops.delete(key)
    }
  }

  async #run(run: Owner, place: Place, command: string, signal: AbortSignal, worker?: WorkerId) {
    const [core, ticket] = [this.#core(), this.#tickets.next()]
    try {
      await this.#tickets.wait(ticket, signal, () => core.send({ checkQueued: { ticket, worker } }))
      signal.throwIfAborted()
      const end = await runCommand(this.#ctx, run.lead, { ...place, command, owner: ownerOf(run.held.id), signal })
      // The reader works in another folder, or will.
      return core.ask(() => checkResult({ ...end, output: end.output.replaceAll(place.folder, '.') }))
    } finally {
      core.send({ commandEnded: { ticket } })
    }
  }
}
