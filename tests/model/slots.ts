/** A server that serves so many requests at once, and lets the others wait in the order of their arrival. */
export class Slots {
  #taken = 0
  #waiting: (() => void)[] = []

  /** Resolves once one of `count` slots is free. The slot is given back when `ended` resolves. */
  async take(count: number, ended: Promise<unknown>) {
    if (this.#taken < count) this.#taken++
    else await new Promise<void>((resolve) => this.#waiting.push(resolve))
    ended.then(() => {
      const next = this.#waiting.shift()
      if (next) next()
      else this.#taken--
    })
  }
}
