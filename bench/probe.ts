import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Home } from '../tests/rig/home.ts'

export const PROBE = join(import.meta.dirname, 'probe.mjs')

export interface Probed {
  /** The lead's tool calls. `cpuMs` needs PROBE_PROFILE in DSH's environment. */
  calls: { name: string; ms: number; stallMs: number; cpuMs?: { ours: number; all: number } }[]
  /** The time that all plugins took to prepare each of the lead's steps. */
  steps: number[]
  peakBytes: number
  /** The most that was in use after a garbage collection. It needs PROBE_HEAP. */
  liveBytes: number
}

export const probed = (dsh: Home): Probed => JSON.parse(readFileSync(join(dsh.workspace, 'probe.json'), 'utf8'))

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]
