import type { TicketId } from '../generated/core.js'

/** Waits for the core to admit a request or a command. */
export class Tickets {
  readonly #waiting = new Map<TicketId, (lastTurn?: string) => void>()
  #last = 0

  next(): TicketId {
    return ++this.#last
  }

  /** Resolves on admission or abort, whichever comes first, with the message of a last turn. `apply` tells the core of the ticket. */
  wait(ticket: TicketId, signal: AbortSignal | undefined, apply: () => void) {
    return new Promise<string | undefined>((resolve) => {
      if (signal?.aborted) return resolve(undefined)
      const abort = () => release()
      const release = (lastTurn?: string) => {
        signal?.removeEventListener('abort', abort)
        this.#waiting.delete(ticket)
        resolve(lastTurn)
      }
      signal?.addEventListener('abort', abort)
      this.#waiting.set(ticket, release)
      apply()
    })
  }

  admit(ticket: TicketId, lastTurn: string | undefined) {
    this.#waiting.get(ticket)?.(lastTurn)
  }

  /** For when no core is left to admit them. */
  releaseAll() {
    for (const release of this.#waiting.values()) release()
  }
}
