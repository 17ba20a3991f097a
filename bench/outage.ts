import { setTimeout as sleep } from 'node:timers/promises'
import type { ScriptedModel } from '../tests/model/server.ts'
import type { Entry } from '../tests/model/types.ts'

/** A gate holds its window just under a cap, so "full" cannot mean all of it. */
const FULL_WIDTH = 0.9

export interface Outage {
  endsAt: number
  widthBefore: number
}

export function beginOutage(model: ScriptedModel, seconds: number): Outage {
  const { limits } = model
  model.limits = { outage: true }
  sleep(seconds * 1000, undefined, { ref: false }).then(() => {
    model.limits = limits
  })
  return { endsAt: performance.now() + seconds * 1000, widthBefore: model.peakInFlight }
}

/** Infinity where the run never regained its width. */
export function recoverySeconds(served: Entry[], { endsAt, widthBefore }: Outage) {
  const inFlightAt = (time: number) =>
    served.filter(({ arrivedAt, endedAt = 0 }) => arrivedAt <= time && time < endedAt)
  const full = served.find(
    ({ arrivedAt }) => arrivedAt >= endsAt && inFlightAt(arrivedAt).length >= FULL_WIDTH * widthBefore,
  )
  return ((full?.arrivedAt ?? Infinity) - endsAt) / 1000
}
