import { setImmediate as nextTurn } from 'node:timers/promises'

const SLICE_MS = 30

/** Thousands of requests can be admitted or answered at once. Their work waits in line here, so that DSH gets its turns. */
export class Slices {
  #lastInLine = Promise.resolve()
  #end = 0

  wait() {
    this.#lastInLine = this.#lastInLine.then(() => (performance.now() < this.#end ? undefined : this.#next()))
    return this.#lastInLine
  }

  async #next() {
    await nextTurn()
    this.#end = performance.now() + SLICE_MS
  }
}
