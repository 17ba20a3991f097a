import { answer, names } from '../../tests/e2e/support.ts'
import { Headless } from '../../tests/rig/headless.ts'
import type { Study } from './study.ts'

const TRIALS = 7

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]

const jobFor = (type: string) =>
  `description: Start\nsubagent_type: ${type}\nprompt_template: Do {{item}}\nitems: [${names(8)}]\noutput_file: ${type}.csv\n`

/** From the start of the process to the first request that reaches the provider. */
async function firstRequestMs(dsh: Headless, task: string) {
  const [start, earlier] = [performance.now(), dsh.model.log.length]
  const { code, stderr } = await dsh.run(task)
  if (code !== 0) throw new Error(`DSH failed:\n${stderr}`)
  return dsh.model.log[earlier].arrivedAt - start
}

export const job: Study = {
  name: 'job',
  title: `from the shell command to the first request, median of ${TRIALS}`,
  async run(host) {
    const files = { 'plain.yaml': jobFor('plain'), 'coder.yaml': jobFor('coder') }
    const bare = await new Headless(host, { install: false }).open()
    const ours = await new Headless(host, { files, script: answer }).open()
    try {
      const starts = [
        [bare, 'Go.'],
        [ours, 'Go.'],
        [ours, '/swarm run plain.yaml'],
        [ours, '/swarm run coder.yaml'],
      ] as const
      const times = starts.map((): number[] => [])
      // In turns, so that a drift in the machine's speed meets all alike. The first round warms the caches.
      for (let round = 0; round <= TRIALS; round++) {
        for (const [at, [dsh, task]] of starts.entries()) times[at].push(await firstRequestMs(dsh, task))
      }
      const [own, loaded, plain, coder] = times.map((all) => median(all.slice(1)))
      return [
        ["DSH's own start, without the plugin, to its lead's request, ms", own],
        ['the same with the plugin, ms more', loaded - own],
        ["a job of 8 plain tasks, ms more than DSH's own", plain - own, { most: 100 }],
        ["a job of 8 coder tasks, ms more than DSH's own", coder - own, { most: 100 }],
      ]
    } finally {
      await Promise.all([bare.close(), ours.close()])
    }
  },
}
