// The one guarded way into the wasm.

import { readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import {
  __wbg_reset_state,
  type Callbacks,
  Engine,
  type Event,
  initSync,
  onLog,
  onPanic,
  type Surface,
  surface,
} from '../generated/core.js'
import { describe } from './dsh/messages.ts'
import type { Context } from './dsh/types.ts'

let panic: string | undefined
let logger: Context['logger'] | undefined

function listen() {
  onPanic((message) => {
    panic = message
  })
  onLog((message, isError) => logger?.[isError ? 'warn' : 'debug']('swarm: %s', message))
}

export function loadWasm(ctx: Context) {
  logger = ctx.logger
  initSync({ module: readFileSync(new URL('./core.wasm', import.meta.url)) })
  listen()
}

/** Throws on a wrong setting. Gives nothing when the plugin is switched off. */
export const surfaceOf = (settings: unknown): Surface | undefined => surface(settings)

const LONGEST_TIMEOUT = 2 ** 31 - 1

export class Core {
  #settings: unknown
  readonly #callbacks: Callbacks
  readonly #onCrash: (cause: string) => void
  #engine: Engine
  #timer: NodeJS.Timeout | undefined
  #isBusy = false
  readonly #queue: Event[] = []

  constructor(settings: unknown, callbacks: Omit<Callbacks, 'setTimer'>, onCrash: (cause: string) => void) {
    this.#settings = settings
    this.#callbacks = { ...callbacks, setTimer: ({ at }) => this.#setTimer(at) }
    this.#onCrash = onCrash
    this.#engine = this.#newEngine()
  }

  configure(settings: unknown) {
    this.ask((engine) => engine.configure(settings))
    this.#settings = settings
    this.send({ timer: {} })
  }

  /** Never throws. An event sent from inside a callback waits for its turn. */
  send(event: Event) {
    this.#queue.push(event)
    this.#drain()
  }

  /** A refusal or a trap is thrown to the caller. Not for use inside a callback. */
  ask<T>(question: (engine: Engine) => T): T {
    this.#isBusy = true
    try {
      return question(this.#engine)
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
      for (let event = this.#queue.shift(); event; event = this.#queue.shift()) this.#engine.handle(Date.now(), event)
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
    listen()
    this.#engine = this.#newEngine()
    this.#onCrash(cause)
    this.#queue.length = 0
    return new Error(cause)
  }

  #newEngine() {
    return new Engine(this.#settings, availableParallelism(), this.#callbacks)
  }

  #setTimer(at?: number) {
    clearTimeout(this.#timer)
    if (at === undefined) return
    this.#timer = setTimeout(
      () => this.send({ timer: {} }),
      Math.min(Math.max(at - Date.now(), 0) + 1, LONGEST_TIMEOUT),
    )
  }
}
