import { setTimeout as sleep } from 'node:timers/promises'
import type { ScriptedModel } from '../tests/model/server.ts'
import type { Entry } from '../tests/model/types.ts'

/** A gate holds its window just under a cap, so "full" cannot mean all of it. */
const FULL_WIDTH = 0.9

/** From `endsAt` on, the provider has room for `width` requests. */
export interface Change {
  endsAt: number
  width: number
}

export function beginOutage(model: ScriptedModel, seconds: number): Change {
  const { limits } = model
  model.limits = { outage: true }
  sleep(seconds * 1000, undefined, { ref: false }).then(() => {
    model.limits = limits
  })
  return { endsAt: performance.now() + seconds * 1000, width: model.peakInFlight }
}

export function riseLater(model: ScriptedModel, seconds: number, width: number): Change {
  sleep(seconds * 1000, undefined, { ref: false }).then(() => {
    model.limits = { inFlight: width }
  })
  return { endsAt: performance.now() + seconds * 1000, width }
}

/** Infinity where the run never regained its width. */
export function recoverySeconds(served: Entry[], { endsAt, width }: Change) {
  const inFlightAt = (time: number) =>
    served.filter(({ arrivedAt, endedAt = 0 }) => arrivedAt <= time && time < endedAt)
  const full = served.find(({ arrivedAt }) => arrivedAt >= endsAt && inFlightAt(arrivedAt).length >= FULL_WIDTH * width)
  return ((full?.arrivedAt ?? Infinity) - endsAt) / 1000
}
