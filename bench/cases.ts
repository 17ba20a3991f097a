import type { Limits } from '../tests/model/limiter.ts'
import type { Host } from '../tests/rig/hosts.ts'
import { limitTargets, outageTargets, riseTargets, smallTargets, speedTargets, type Target } from './targets.ts'

export const REQUESTS_PER_TASK = 3
export const RISE_SECONDS = 20

export interface Case {
  name: string
  title: string
  tasks: number
  requestSeconds: number
  limits: Limits
  /** Begins when a third of the requests have been served. */
  outageSeconds?: number
  /** The limit in flight after the first `RISE_SECONDS`. */
  risesTo?: number
  /** By default: the plugin, and the peers that come closest to it. */
  contenders: string[]
  /** Runs only when it is named. */
  isOptional?: boolean
  targets(host: Host): Target[]
}

export const cases: Case[] = [
  {
    name: 'open',
    title: 'no provider limit',
    tasks: 128,
    requestSeconds: 2,
    limits: {},
    contenders: ['swarm', 'workflow-16', 'workflow-128'],
    targets: speedTargets,
  },
  {
    name: 'small',
    title: 'a small run',
    tasks: 8,
    requestSeconds: 1,
    limits: {},
    contenders: ['swarm', 'workflow-16'],
    targets: smallTargets,
  },
  {
    name: 'in-flight',
    title: '8 requests in flight',
    tasks: 64,
    requestSeconds: 1,
    limits: { inFlight: 8 },
    contenders: ['swarm', 'workflow-16'],
    targets: limitTargets,
  },
  {
    name: 'rate',
    title: '4 requests a second',
    tasks: 64,
    requestSeconds: 1,
    limits: { perSecond: 4, burst: 4 },
    contenders: ['swarm', 'kimi'],
    targets: limitTargets,
  },
  {
    name: 'outage',
    title: '16 requests in flight and a 20 s outage',
    tasks: 96,
    requestSeconds: 2,
    limits: { inFlight: 16 },
    outageSeconds: 20,
    contenders: ['swarm', 'workflow-16'],
    targets: outageTargets,
  },
  {
    name: 'rise',
    title: '4 requests in flight, rising to 40',
    tasks: 192,
    requestSeconds: 1,
    limits: { inFlight: 4 },
    risesTo: 40,
    contenders: ['swarm'],
    targets: riseTargets,
  },
  {
    name: 'slow-rise',
    title: '2 requests in flight, rising to 20',
    tasks: 64,
    requestSeconds: 2,
    limits: { inFlight: 2 },
    risesTo: 20,
    isOptional: true,
    contenders: ['swarm'],
    targets: riseTargets,
  },
]

/** The shortest time that the provider allows, were DSH itself to take none. */
export function floorSeconds({ tasks, requestSeconds, limits, outageSeconds, risesTo }: Case) {
  const { inFlight = Infinity, perSecond = Infinity, burst = 0 } = limits
  const requests = tasks * REQUESTS_PER_TASK
  if (risesTo) return RISE_SECONDS + (requests * requestSeconds - inFlight * RISE_SECONDS) / risesTo
  const steady = Math.max(
    REQUESTS_PER_TASK * requestSeconds,
    Math.ceil(requests / inFlight) * requestSeconds,
    (requests - burst) / perSecond + requestSeconds,
  )
  // Requests that are in flight when the outage begins still finish.
  return outageSeconds ? steady + outageSeconds - requestSeconds : steady
}
