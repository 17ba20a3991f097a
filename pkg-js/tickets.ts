import type { TicketId } from '../generated/core.js'

/** Waits for the core to admit a request or a command. */
export class Tickets {
  readonly #waiting = new Map<TicketId, () => void>()
  #last = 0

  next(): TicketId {
    return ++this.#last
  }

  /** Resolves on admission or abort, whichever comes first. `apply` tells the core of the ticket. */
  wait(ticket: TicketId, signal: AbortSignal | undefined, apply: () => void) {
    return new Promise<void>((resolve) => {
      if (signal?.aborted) return resolve()
      const release = () => {
        signal?.removeEventListener('abort', release)
        this.#waiting.delete(ticket)
        resolve()
      }
      signal?.addEventListener('abort', release)
      this.#waiting.set(ticket, release)
      apply()
    })
  }

  admit(ticket: TicketId) {
    this.#waiting.get(ticket)?.()
  }

  /** For when no core is left to admit them. */
  releaseAll() {
    for (const release of this.#waiting.values()) release()
  }
}
