import { availableParallelism, cpus, loadavg, machine, totalmem, type } from 'node:os'
import type { Host } from '../tests/rig/hosts.ts'
import { type Case, REQUESTS_PER_TASK } from './cases.ts'
import type { Result } from './measure.ts'

function figure(value: number | undefined, digits = 0) {
  if (value === undefined) return '-'
  return Number.isFinite(value) ? value.toFixed(digits) : 'never'
}

export const table = (head: string[], rows: string[][]) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')

export const hardware = () =>
  `${cpus()[0]?.model}, ${availableParallelism()} cores, ${figure(totalmem() / 2 ** 30)} GiB, ${type()} ${machine()}, ` +
  `Node ${process.versions.node}; load ${figure(loadavg()[0], 1)} at the start. The model is scripted; one run each.`

export function resultsTable(host: Host, benchCase: Case, results: Map<string, Result>) {
  const ours = results.get('swarm')
  const columns: Record<string, (result: Result) => string> = {
    seconds: (result) => figure(result.seconds, 1),
    'x swarm': (result) => figure(ours && result.seconds / ours.seconds, 2),
    floor: (result) => figure(result.floor, 1),
    'x floor': (result) => figure(result.seconds / result.floor, 2),
    'tasks lost': (result) => figure(result.lost),
    'refusals per 100 served': (result) => figure(result.refusalsPer100, 1),
    'served requests repeated': (result) => figure(result.repeated),
  }
  if (benchCase.outageSeconds || benchCase.risesTo)
    columns['seconds to full width'] = (result) => figure(result.recoverySeconds, 1)
  const rows = [...results].map(([name, result]) => [name, ...Object.values(columns).map((cell) => cell(result))])
  const { title, tasks, requestSeconds } = benchCase
  return [
    `### DSH ${host.version}, ${title}`,
    `${tasks} tasks, each of ${REQUESTS_PER_TASK} requests of ${requestSeconds} s.`,
    table(['contender', ...Object.keys(columns)], rows),
  ].join('\n\n')
}

export function targetsTable(host: Host, { targets }: Case, ours: Result, results: Map<string, Result>) {
  const rows = targets(host).map(({ title, value, met }) => {
    const measured = value(ours, results)
    if (measured === undefined) return [title, '-', 'not measured']
    return [title, figure(measured, Number.isInteger(measured) ? 0 : 2), met(measured) ? 'yes' : '**no**']
  })
  return table(['target for swarm', 'measured', 'met'], rows)
}
