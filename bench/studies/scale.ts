import { answer, batch } from '../../tests/e2e/support.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { lead } from '../../tests/rig/scripts.ts'
import { requireAll, type Study, trial } from './study.ts'

async function run(host: Host, tasks: number) {
  const script = lead([batch(tasks)], (request) => ({ text: answer(request), durationMs: 2000 }))
  const { result, seconds, peakBytes } = await trial(host, { settings: { maxAgents: 10_000 }, script })
  requireAll(result, tasks)
  return { seconds, megabytes: peakBytes / 1e6 }
}

export const scale: Study = {
  name: 'scale',
  title: '1,000 tasks against 100, each of one 2 s request',
  async run(host) {
    const [small, large] = [await run(host, 100), await run(host, 1000)]
    return [
      ['1,000 tasks, seconds', large.seconds],
      ['times the time of 100', large.seconds / small.seconds, { most: 11 }],
      ['1,000 tasks, peak MB', large.megabytes],
      ['times the peak memory of 100', large.megabytes / small.megabytes, { most: 1.5 }],
    ]
  },
}

export const huge: Study = {
  name: 'huge',
  title: '10,000 tasks, each of one 2 s request',
  async run(host) {
    const { seconds, megabytes } = await run(host, 10_000)
    return [
      ['seconds', seconds],
      ['peak MB', megabytes, { most: 1500 }],
    ]
  },
}
