// JSON Schema validation, in a thread of its own: a schema's patterns can take any time, and DSH must not wait.

import { Worker } from 'node:worker_threads'
import type { Job, Reply } from './validator-thread.ts'

const IDLE_MS = 30_000

class Thread {
  readonly #worker = new Worker(new URL('./validator-thread.js', import.meta.url), {
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: 1024 },
  })
  readonly #pending = new Map<number, (problem: string | undefined) => void>()
  readonly #idle = setTimeout(() => this.#pending.size === 0 && this.#end('it was idle'), IDLE_MS).unref()
  readonly #unsent: Job[] = []
  #next = 0
  hasEnded = false

  constructor() {
    this.#worker.on('error', (error) => this.#end(error.message))
    this.#worker.on('message', (replies: Reply[]) => {
      for (const { id, problem } of replies) {
        this.#pending.get(id)?.(problem)
        this.#pending.delete(id)
      }
      this.#idle.refresh()
      if (this.#pending.size === 0) this.#worker.unref()
    })
  }

  run(job: Omit<Job, 'id'>) {
    return new Promise<string | undefined>((resolve) => {
      const id = this.#next++
      this.#pending.set(id, resolve)
      this.#worker.ref()
      // A message costs more than a check, so the jobs of one turn go together.
      if (this.#unsent.push({ id, ...job }) === 1) setImmediate(() => this.#worker.postMessage(this.#unsent.splice(0)))
    })
  }

  #end(why: string) {
    this.hasEnded = true
    for (const resolve of this.#pending.values()) resolve(`the validator stopped (${why}).`)
    void this.#worker.terminate()
  }
}

let thread: Thread | undefined

/** Why the JSON text does not fit the schema. Without a text, why the schema cannot be used. */
export function problemOf(schema: string, json?: string) {
  if (!thread || thread.hasEnded) thread = new Thread()
  return thread.run({ schema, json })
}
