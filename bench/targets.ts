import type { Result } from './measure.ts'

export interface Target {
  title: string
  /** Nothing where a contender that it needs was not run. */
  value(ours: Result, all: Map<string, Result>): number | undefined
  met(value: number): boolean
}

const atMost = (what: string, bound: number, value: Target['value']): Target => ({
  title: `${what}: ${bound === 0 ? 'none' : `at most ${bound}`}`,
  value,
  met: (measured) => measured <= bound,
})

const fasterThan = (contender: string, factor: number): Target => ({
  title: `times faster than ${contender}: at least ${factor}`,
  value: (ours, all) => {
    const theirs = all.get(contender)
    return theirs && theirs.seconds / ours.seconds
  },
  met: (measured) => measured >= factor,
})

const nothingLost = atMost('tasks lost', 0, (ours) => ours.lost)
const nothingRepeated = atMost('served requests repeated', 0, (ours) => ours.repeated)

export const speedTargets = [nothingLost, fasterThan('workflow-16', 3), fasterThan('kimi', 6)]

export const limitTargets = [
  nothingLost,
  nothingRepeated,
  atMost('refusals per 100 served', 25, (ours) => ours.refusalsPer100),
  atMost('times the floor', 1.2, (ours) => ours.seconds / ours.floor),
]

export const outageTargets = [nothingLost, atMost('seconds back to full width', 8, (ours) => ours.recoverySeconds)]
