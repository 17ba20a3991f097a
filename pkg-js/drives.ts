// Open tool calls, each with the run that it drives.

import { AsyncLocalStorage } from 'node:async_hooks'
import type { Call, DriveId, Payload, ResultsFile } from '../generated/core.js'
import { type Core, now } from './core.ts'
import { describe } from './dsh/messages.ts'
import type { Agent } from './dsh/types.ts'
import type { HeldRun } from './store/store.ts'

interface Drive {
  lead: Agent
  run: HeldRun
  callId: string
  /** Resolves with the cause, if the core crashed. */
  closed: PromiseWithResolvers<string | undefined>
  /** DSH tracks the acting agent by async context, and callbacks fire in the context of whichever event came last. */
  inCallContext: <T>(action: () => T) => T
}

export class Drives {
  readonly #core: () => Core
  readonly #open = new Map<DriveId, Drive>()
  #lastId = 0

  constructor(core: () => Core) {
    this.#core = core
  }

  get(id: DriveId) {
    return this.#open.get(id)
  }

  /** The drive of a run, if this process is driving it. */
  find(runId: string) {
    return [...this.#open].find(([, drive]) => drive.run.id === runId)?.[0]
  }

  /** The run that a tool call is driving. A call made from a program has that program's id, then a colon. */
  runOf(session: string, call: string) {
    const isIt = ({ lead, callId }: Drive) => lead.id === session && `${call}:`.startsWith(`${callId}:`)
    return [...this.#open.values()].findLast(isIt)?.run.id
  }

  /** Throws a refusal at once. Resolves when the run closes, with the cause if the core crashed. */
  open(lead: Agent, run: HeldRun, call: Call, journals: Uint8Array[], signal: AbortSignal) {
    const drive = ++this.#lastId
    const closed = Promise.withResolvers<string | undefined>()
    const cancel = () => this.#core().send({ controlled: { drive, control: 'cancel' } })
    signal.throwIfAborted()
    this.#open.set(drive, {
      lead,
      run,
      callId: call.caller.callId,
      closed,
      inCallContext: AsyncLocalStorage.snapshot(),
    })
    try {
      this.#core().ask((host) => host.open(now(), drive, call, journals))
    } catch (error) {
      this.#open.delete(drive)
      throw error
    }
    signal.addEventListener('abort', cancel)
    return closed.promise.finally(() => {
      signal.removeEventListener('abort', cancel)
      this.#open.delete(drive)
    })
  }

  /** The digest is made from the journal once that is on disk, so nothing is reported that could still be lost. */
  async report(run: HeldRun) {
    if (run.journal.problem) run.journal.retry()
    await run.journal.sync()
    const stored = { ...run.read(), isAttended: false }
    const file: ResultsFile = run.journal.problem
      ? { unwritten: run.journal.problem }
      : await run.writeResults(this.#core().ask((host) => host.resultsFile(stored))).then(
          (written) => ({ written }),
          (error) => ({ unwritten: describe(error) }),
        )
    return this.#core().ask((host) => host.digest(stored, file))
  }

  append({ drive, line, sync }: Payload<'append'>) {
    const journal = this.#open.get(drive)?.run.journal
    if (!journal) return
    const check = () => journal.problem && this.#core().send({ journalFailed: { drive, message: journal.problem } })
    journal.append(line)
    check()
    if (sync) void journal.sync().then(check)
  }

  reply({ drive }: Payload<'reply'>) {
    this.#open.get(drive)?.closed.resolve(undefined)
  }

  abandon(cause: string) {
    for (const drive of this.#open.values()) drive.closed.resolve(cause)
  }
}
