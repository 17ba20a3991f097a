import { batch, names, resumeLastRun } from '../../tests/e2e/support.ts'
import type { Script } from '../../tests/model/types.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { lead, taskOf } from '../../tests/rig/scripts.ts'
import { curatorSeconds } from '../curator/index.ts'
import { requireAll, type Study, trial } from './study.ts'

const IN_FLIGHT = 2000
const output_schema = { type: 'object', properties: { kind: { enum: ['bug', 'request'] } }, required: ['kind'] }
const inTwoSeconds: Script = () => ({ text: '{"kind": "bug"}', durationMs: 2000 })

interface Table {
  rows: number
  /** Of a column that no prompt uses. */
  noteBytes?: number
  inFlight?: number
  worker?: Script
  more?: object
  later?: Script[]
}

/** From a CSV file to a checked CSV file, on default settings. */
async function run(host: Host, table: Table) {
  const { rows, noteBytes = 100, inFlight = IN_FLIGHT, worker = inTwoSeconds, more, later = [] } = table
  const job = { items_file: 'in.csv', prompt_template: 'Do {{id}}', output_schema, output_file: 'out.csv', ...more }
  const files = { 'in.csv': `id,note\n${names(rows).join(`,${'x'.repeat(noteBytes)}\n`)},\n` }
  const script = lead([batch([], { subagent_type: 'plain', ...job }), ...later], worker)
  return trial(host, { files, limits: { inFlight }, script })
}

async function whole(host: Host, table: Table) {
  const seen = await run(host, table)
  requireAll(seen.result, table.rows)
  return seen
}

export const table: Study = {
  name: 'table',
  title: '10,000 plain rows of 2 s, at 2,000 in flight, beside Bespoke Curator',
  async run(host) {
    const [rows, floor] = [10_000, 10]
    const { seconds, calls, result } = await whole(host, { rows })
    const theirs = await curatorSeconds(rows, IN_FLIGHT, inTwoSeconds)
    return [
      ['seconds', seconds],
      ['times the floor', seconds / floor, { most: 1.5 }],
      ['Curator, tuned by hand, seconds', theirs],
      ["time above the floor, as a share of Curator's", (seconds - floor) / (theirs - floor), { most: 0.5 }],
      ['longest event-loop stall, ms', calls[0].stallMs, { most: 250 }],
      ['characters of the result', result.length, { most: 6000 }],
    ]
  },
}

export const packing: Study = {
  name: 'packing',
  title: '800 rows at 40 in flight, where a request takes 2 s and 0.1 s a row',
  isOptional: true,
  async run(host) {
    const worker: Script = (request) => {
      const members = [...taskOf(request).matchAll(/<row id="(\d+)">/g)].map(([, id]) => `"${id}": {"kind": "bug"}`)
      const text = members.length > 0 ? `{${members}}` : '{"kind": "bug"}'
      return { text, durationMs: 2000 + 100 * Math.max(members.length, 1) }
    }
    const by = (rows_per_request: number) =>
      whole(host, { rows: 800, inFlight: 40, worker, more: { rows_per_request } })
    const [alone, packed] = [await by(1), await by(20)]
    return [
      ['one row a request, seconds', alone.seconds],
      ['20 rows a request, seconds', packed.seconds],
      ['times faster', alone.seconds / packed.seconds, { least: 8 }],
    ]
  },
}

export const largeTable: Study = {
  name: 'large-table',
  title: '100,000 plain rows of 2 s against 10,000',
  isOptional: true,
  async run(host) {
    const small = await whole(host, { rows: 10_000 })
    const { seconds, calls, peakBytes } = await whole(host, { rows: 100_000, later: [resumeLastRun()] })
    return [
      ['seconds', seconds],
      ['times the time of 10,000', seconds / small.seconds, { most: 11 }],
      ['peak MB', peakBytes / 1e6, { most: 1500 }],
      ['longest event-loop stall, ms', Math.max(...calls.map(({ stallMs }) => stallMs)), { most: 250 }],
      ['ms to resume it, and write its files again', calls[1].ms, { most: 2000 }],
    ]
  },
}

export const largeFile: Study = {
  name: 'large-file',
  title: 'a sample of an item file of 100 MB and 100,000 rows',
  isOptional: true,
  async run(host) {
    const { seconds, calls, peakBytes, result } = await run(host, {
      rows: 100_000,
      noteBytes: 985,
      more: { sample: 20 },
    })
    if (!result.includes('completed: 20,')) throw new Error(result)
    return [
      ['seconds', seconds],
      ['peak MB', peakBytes / 1e6, { most: 1500 }],
      ['longest event-loop stall, ms', calls[0].stallMs, { most: 250 }],
    ]
  },
}
