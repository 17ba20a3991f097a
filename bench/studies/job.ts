import { join } from 'node:path'
import { answer, names } from '../../tests/e2e/support.ts'
import { Headless } from '../../tests/rig/headless.ts'
import type { Finding, Study } from './study.ts'

const TRIALS = 6
const TYPES = ['plain', 'coder']

const jobFor = (type: string) =>
  `description: Start\nsubagent_type: ${type}\nprompt_template: Do {{item}}\nitems: [${names(8)}]\noutput_file: ${type}.csv\n`

/** The time until the first request reaches the provider: from the shell command, and from when DSH has started. */
async function firstRequest(dsh: Headless, task: string) {
  const [start, earlier] = [performance.now(), dsh.model.log.length]
  const { code, stderr } = await dsh.run(task)
  if (code !== 0) throw new Error(`DSH failed:\n${stderr}`)
  const { arrivedAt } = dsh.model.log[earlier]
  const started = Number(stderr.match(/The task arrived at (.*)/)![1]) - performance.timeOrigin
  return { whole: arrivedAt - start, started: arrivedAt - started }
}

export const job: Study = {
  name: 'job',
  // DSH's start varies by more than the target, and a disturbance only ever adds time.
  title: `from a job's command to its first request, with 8 tasks, fastest of ${TRIALS}`,
  async run(host) {
    const files = Object.fromEntries(TYPES.map((type) => [`${type}.yaml`, jobFor(type)]))
    const plugins = [join(import.meta.dirname, '../task-probe.mjs')]
    const bare = await new Headless(host, { plugins, install: false }).open()
    const ours = await new Headless(host, { plugins, files, script: answer }).open()
    try {
      const starts = [[bare, 'Go.'] as const, ...TYPES.map((type) => [ours, `/swarm run ${type}.yaml`] as const)]
      const best = starts.map(() => ({ whole: Infinity, started: Infinity }))
      for (let round = 0; round < TRIALS; round++) {
        for (const [at, [dsh, task]] of starts.entries()) {
          const { whole, started } = await firstRequest(dsh, task)
          best[at] = { whole: Math.min(whole, best[at].whole), started: Math.min(started, best[at].started) }
        }
      }
      const [own, ...jobs] = best
      return [
        ["DSH without the plugin, to its lead's first request, ms", own.whole],
        ...jobs.flatMap(({ whole, started }, at): Finding[] => [
          [`a ${TYPES[at]} job, ms more`, whole - own.whole, { most: 100 }],
          ['of which after DSH had started, ms', started - own.started],
        ]),
      ]
    } finally {
      await Promise.all([bare.close(), ours.close()])
    }
  },
}
