import type { Host } from '../tests/rig/hosts.ts'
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

const aboveFloor = ({ seconds, floor }: Result) => seconds - floor

export const speedTargets = (host: Host) => [
  nothingLost,
  // DSH 0.2 spends twice the CPU on a worker.
  fasterThan('workflow-16', host.name === '0.1' ? 6 : 5),
  fasterThan('workflow-128', 1),
]

export const smallTargets = () => [
  atMost('ms slower than starting all at once', 300, (ours, all) => {
    const theirs = all.get('workflow-16')
    return theirs && 1000 * (ours.seconds - theirs.seconds)
  }),
]

export const limitTargets = () => [
  nothingLost,
  nothingRepeated,
  atMost('refusals per 100 served', 10, (ours) => ours.refusalsPer100),
  atMost('times the floor', 1.1, (ours) => ours.seconds / ours.floor),
  atMost("time above the floor, as a share of the best peer's", 0.5, (ours, all) => {
    const peers = [...all.values()].filter((result) => result !== ours)
    return peers.length > 0 ? aboveFloor(ours) / Math.min(...peers.map(aboveFloor)) : undefined
  }),
]

export const outageTargets = () => [
  nothingLost,
  atMost('seconds back to full width', 8, (ours) => ours.recoverySeconds),
]

export const riseTargets = () => [nothingLost, atMost('seconds to the new width', 8, (ours) => ours.recoverySeconds)]
