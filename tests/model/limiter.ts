import type { HttpError } from './types.ts'

export interface Limits {
  inFlight?: number
  /** Requests beyond this many are not refused, but wait in silence. */
  slots?: number
  perSecond?: number
  /** How `perSecond` is counted: a token bucket (the default), or windows of one second. */
  counting?: 'bucket' | 'window'
  /** The bucket's size; one second's worth by default. */
  burst?: number
  /** Refuses every request: with 503, or with the given status. */
  outage?: boolean | number
  /** Seconds, sent as Retry-After with each refusal. */
  retryAfter?: number
  /** What a limit says, in place of a plain 429. */
  wording?: HttpError
}

export class Limiter {
  limits: Limits = {}
  #bucket = { used: 0, at: 0 }
  #window = { used: 0, second: 0 }

  /** Admits a request that arrives at `now` (ms) and returns nothing, or returns its refusal. */
  refusal(now: number, inFlight: number): HttpError | undefined {
    const { outage, retryAfter, wording, inFlight: cap = Infinity } = this.limits
    if (outage) return { status: outage === true ? 503 : outage, message: 'The service is unavailable', retryAfter }
    if (inFlight >= cap || !this.#withinRate(now))
      return { status: 429, message: 'Too many requests', retryAfter, ...wording }
  }

  #withinRate(now: number): boolean {
    const { perSecond, counting, burst } = this.limits
    if (perSecond === undefined) return true
    if (counting === 'window') {
      const second = Math.floor(now / 1000)
      if (second !== this.#window.second) this.#window = { used: 0, second }
      return ++this.#window.used <= perSecond
    }
    const used = Math.max(0, this.#bucket.used - ((now - this.#bucket.at) * perSecond) / 1000)
    if (used + 1 > (burst ?? Math.max(1, perSecond))) return false
    this.#bucket = { used: used + 1, at: now }
    return true
  }
}
