import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnvelope } from '../rig/envelope.ts'
import { call, leadSaw, promptsOf, toolResultsOf, workerLog } from '../rig/scripts.ts'

export const names = (count) => Array.from({ length: count }, (_, index) => `item-${index}`)

/** A call whose workers get "Do <item>". */
export const batch = (items, more = {}) =>
  call('swarm_batch', {
    description: 'A test',
    prompt_template: 'Do {{item}}',
    items: typeof items === 'number' ? names(items) : items,
    ...more,
  })

/** The item that a worker was given, however often it was resumed. */
export const itemOf = (request) =>
  promptsOf(request)
    .join('\n')
    .match(/^(?:.*: )?Do (.+)$/m)?.[1]

export const answer = (request) => `Done ${itemOf(request)}`

/** A worker of three requests. */
export const threeSteps = (durationMs) => (request) =>
  request.step < 2
    ? { ...call('glob', { pattern: `*.${request.step}` }), durationMs }
    : { text: answer(request), durationMs }

/** The last tool result that the lead saw. */
export const lastResult = (dsh) => parseEnvelope(leadSaw(dsh.model).at(-1))

/** The last tool result in a request, for a script that goes on from it. */
export const resultIn = (request) => parseEnvelope(toolResultsOf(request).at(-1))

export const resumeLastRun =
  (more = {}) =>
  (request) =>
    call('swarm_batch', { description: 'Again', resume_run: resultIn(request).run.id, ...more })

export const served = (dsh) => workerLog(dsh.model).filter((entry) => entry.outcome === 'served')

export const readLines = (path) =>
  readFileSync(path, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line))

export function runFolders(dsh) {
  const root = join(dsh.home, 'swarm')
  return readdirSync(root).flatMap((workspace) =>
    readdirSync(join(root, workspace))
      .filter((name) => /^(run|team)-/.test(name))
      .map((run) => join(root, workspace, run)),
  )
}

export const plugin = (name) => join(import.meta.dirname, 'plugins', `${name}.mjs`)

export function commitWorkspace({ workspace }) {
  for (const args of ['init -q', 'add .', '-c user.name=Test -c user.email=test@example.com commit -qm First']) {
    execFileSync('git', args.split(' '), { cwd: workspace })
  }
}
