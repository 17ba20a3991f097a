// The runs that this process is driving: batches whose call is open, and loaded teams.

import { AsyncLocalStorage } from 'node:async_hooks'
import type { DriveId, Host, Payload } from '../generated/core.js'
import type { Core } from './core.ts'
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

interface Caller {
  callId: string
  signal?: AbortSignal
}

export class Drives {
  readonly #core: () => Core
  readonly #open = new Map<DriveId, Drive>()
  /** Each is called when a task ends, from inside the core. */
  readonly onEnding = new Set<() => void>()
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

  /** Throws what `enter` throws. `closed` resolves when the run closes, with the cause if the core crashed. */
  open(
    lead: Agent,
    run: HeldRun,
    enter: (host: Host, drive: DriveId) => void,
    { callId, signal }: Caller = { callId: '' },
  ) {
    const drive = ++this.#lastId
    const closed = Promise.withResolvers<string | undefined>()
    const stop = () =>
      this.#core().send({ controlled: { drive, control: signal?.reason === 'cutOff' ? 'cutOff' : 'cancel' } })
    const forget = () => {
      signal?.removeEventListener('abort', stop)
      this.#open.delete(drive)
    }
    signal?.throwIfAborted()
    this.#open.set(drive, { lead, run, callId, closed, inCallContext: AsyncLocalStorage.snapshot() })
    try {
      this.#core().ask((host) => enter(host, drive))
    } catch (error) {
      forget()
      throw error
    }
    signal?.addEventListener('abort', stop)
    return { closed: closed.promise.finally(forget) }
  }

  append({ drive, line, sync }: Payload<'append'>) {
    const journal = this.#open.get(drive)?.run.journal
    if (!journal) return
    const check = () => journal.problem && this.#core().send({ journalFailed: { drive, message: journal.problem } })
    journal.append(line)
    check()
    if (!sync) return
    void journal.sync().then(check)
    for (const listener of this.onEnding) listener()
  }

  reply({ drive }: Payload<'reply'>) {
    this.#open.get(drive)?.closed.resolve(undefined)
  }

  abandon(cause: string) {
    for (const drive of this.#open.values()) drive.closed.resolve(cause)
  }
}
