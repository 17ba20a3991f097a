import type { Host } from '../../tests/rig/hosts.ts'
import { table } from '../report.ts'
import { beside } from './beside.ts'
import { cost } from './cost.ts'
import { features } from './features.ts'
import { flow } from './flow.ts'
import { gui, hugeCard, searching } from './gui.ts'
import { job } from './job.ts'
import { graph, merges } from './landing.ts'
import { projects, ready } from './projects.ts'
import { llama, queue } from './queue.ts'
import { answers, huge, scale } from './scale.ts'
import { smallModel } from './small-model.ts'
import { stages } from './stages.ts'
import type { Finding, Study } from './study.ts'
import { largeFile, largeTable, packing, table as plainTable } from './tables.ts'
import { teams } from './teams.ts'
import { worktrees } from './worktrees.ts'

export const studies = [
  cost,
  scale,
  huge,
  answers,
  queue,
  llama,
  plainTable,
  packing,
  largeTable,
  largeFile,
  smallModel,
  beside,
  teams,
  stages,
  worktrees,
  ready,
  merges,
  graph,
  projects,
  job,
  features,
  gui,
  searching,
  hugeCard,
  flow,
]

function row([what, value, target]: Finding) {
  const measured = value >= 100 ? value.toFixed(0) : value.toPrecision(3)
  if (!target) return [what, measured, '', '']
  const [bound, isMet] =
    'most' in target
      ? [`at most ${target.most}`, value <= target.most]
      : [`at least ${target.least}`, value >= target.least]
  return [what, measured, `${bound}`, isMet ? 'yes' : '**no**']
}

export const studyTable = async (host: Host, { title, run }: Study) =>
  `### DSH ${host.version}, ${title}\n\n${table(['', 'measured', 'target', 'met'], (await run(host)).map(row))}`
