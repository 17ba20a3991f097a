// The runs that this process has open: batches whose call is in progress, and loaded teams.

import { AsyncLocalStorage } from 'node:async_hooks'
import type { Engine, Payload, RunHandle } from '../generated/core.js'
import type { Core } from './core.ts'
import type { Agent } from './dsh/types.ts'
import type { HeldRun, Store } from './store/store.ts'

/** The reasons of an abort that pause a run. Any other cancels it. */
const PAUSES = ['cutOff', 'unload'] as const

export interface ActiveRun {
  lead: Agent
  store: Store
  held: HeldRun
  /** Resolves with the cause, if the core crashed. */
  closed: PromiseWithResolvers<string | undefined>
  /** DSH tracks the acting agent by async context, and callbacks fire in the context of whichever event came last. */
  inCallContext: <T>(action: () => T) => T
}

export class ActiveRuns {
  readonly #core: () => Core
  readonly #open = new Map<RunHandle, ActiveRun>()
  /** Each is called when a task ends, from inside the core. */
  readonly onEnding = new Set<() => void>()
  #last = 0

  constructor(core: () => Core) {
    this.#core = core
  }

  get(handle: RunHandle) {
    return this.#open.get(handle)
  }

  /** The handle of a run, if this process has it open. */
  find(id: string) {
    return [...this.#open].find(([, { held }]) => held.id === id)?.[0]
  }

  /** Throws what `enter` throws. `closed` resolves when the run closes, with the cause if the core crashed. */
  open(
    run: Pick<ActiveRun, 'lead' | 'store' | 'held'>,
    enter: (engine: Engine, handle: RunHandle) => void,
    signal?: AbortSignal,
  ) {
    const handle = ++this.#last
    const closed = Promise.withResolvers<string | undefined>()
    const stop = () => {
      const control = PAUSES.find((pause) => pause === signal?.reason) ?? 'cancel'
      this.#core().send({ controlled: { run: handle, control } })
    }
    const forget = () => {
      signal?.removeEventListener('abort', stop)
      this.#open.delete(handle)
    }
    signal?.throwIfAborted()
    this.#open.set(handle, { ...run, closed, inCallContext: AsyncLocalStorage.snapshot() })
    try {
      this.#core().ask((engine) => enter(engine, handle))
    } catch (error) {
      forget()
      throw error
    }
    signal?.addEventListener('abort', stop)
    return { closed: closed.promise.finally(forget) }
  }

  append({ run, line, sync }: Payload<'append'>) {
    const journal = this.#open.get(run)?.held.journal
    if (!journal) return
    const check = () => journal.problem && this.#core().send({ journalFailed: { run, message: journal.problem } })
    journal.append(line)
    check()
    if (!sync) return
    void journal.sync().then(check)
    for (const listener of this.onEnding) listener()
  }

  /** The engine's fold goes to the store, so that the report needs no other. Not for use inside a callback. */
  close(handle: RunHandle) {
    const run = this.#open.get(handle)
    if (!run) return
    const { store, held, closed } = run
    const fold = this.#core().ask((engine) => engine.takeClosed(handle, store.file(held.id)))
    if (fold) store.adopt(held.id, fold)
    closed.resolve(undefined)
  }

  abandon(cause: string) {
    for (const { closed } of this.#open.values()) closed.resolve(cause)
  }
}
