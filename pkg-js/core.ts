// The one guarded way into the wasm.

import { readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import {
  __wbg_reset_state,
  type Callbacks,
  type Event,
  Host,
  initSync,
  onPanic,
  type Surface,
  surface,
} from '../generated/core.js'
import { describe } from './dsh/messages.ts'

let panic: string | undefined
const hearPanics = () =>
  onPanic((message) => {
    panic = message
  })

export function loadWasm() {
  initSync({ module: readFileSync(new URL('./core.wasm', import.meta.url)) })
  hearPanics()
}

/** Throws on a wrong setting. Gives nothing when the plugin is switched off. */
export const surfaceOf = (settings: unknown): Surface | undefined => surface(settings)

/** Close to the wall clock, but never set back. */
export const now = () => performance.timeOrigin + performance.now()

const LONGEST_TIMEOUT = 2 ** 31 - 1

export class Core {
  #settings: unknown
  readonly #callbacks: Callbacks
  readonly #onCrash: (cause: string) => void
  #host: Host
  #timer: NodeJS.Timeout | undefined
  #isBusy = false
  readonly #queue: Event[] = []

  constructor(settings: unknown, callbacks: Omit<Callbacks, 'setTimer'>, onCrash: (cause: string) => void) {
    this.#settings = settings
    this.#callbacks = { ...callbacks, setTimer: ({ at }) => this.#setTimer(at) }
    this.#onCrash = onCrash
    this.#host = this.#newHost()
  }

  configure(settings: unknown) {
    this.ask((host) => host.configure(settings))
    this.#settings = settings
    this.send({ timer: {} })
  }

  /** Never throws. An event sent from inside a callback waits for its turn. */
  send(event: Event) {
    this.#queue.push(event)
    this.#drain()
  }

  /** A refusal or a trap is thrown to the caller. Not for use inside a callback. */
  ask<T>(question: (host: Host) => T): T {
    this.#isBusy = true
    try {
      return question(this.#host)
    } catch (error) {
      throw error instanceof WebAssembly.RuntimeError || error instanceof RangeError ? this.#crash(error) : error
    } finally {
      this.#isBusy = false
      this.#drain()
    }
  }

  dispose() {
    this.#setTimer()
  }

  #drain() {
    if (this.#isBusy) return
    this.#isBusy = true
    try {
      for (let event = this.#queue.shift(); event; event = this.#queue.shift()) this.#host.handle(now(), event)
    } catch (error) {
      this.#crash(error)
    } finally {
      this.#isBusy = false
    }
  }

  /** The instance cannot be trusted after a trap. The journals still have the work. */
  #crash(error: unknown) {
    const cause = `The swarm core crashed and was restarted (${panic ?? describe(error)}).`
    panic = undefined
    this.#setTimer()
    __wbg_reset_state()
    hearPanics()
    this.#host = this.#newHost()
    this.#onCrash(cause)
    this.#queue.length = 0
    return new Error(cause)
  }

  #newHost() {
    return new Host(this.#settings, availableParallelism(), this.#callbacks)
  }

  #setTimer(at?: number) {
    clearTimeout(this.#timer)
    if (at === undefined) return
    this.#timer = setTimeout(() => this.send({ timer: {} }), Math.min(Math.max(at - now(), 0) + 1, LONGEST_TIMEOUT))
  }
}
