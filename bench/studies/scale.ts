import { answer, batch, names } from '../../tests/e2e/support.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { lead } from '../../tests/rig/scripts.ts'
import { workflow } from '../contenders.ts'
import { requireAll, type Study, trial } from './study.ts'

const worker = (request) => ({ text: answer(request), durationMs: 2000 })

async function run(host: Host, tasks: number, env = {}) {
  const options = { settings: { maxAgents: 10_000 }, script: lead([batch(tasks)], worker), env }
  const { result, seconds, peakBytes, liveBytes } = await trial(host, options)
  requireAll(result, tasks)
  return { seconds, megabytes: peakBytes / 1e6, liveBytes }
}

export const scale: Study = {
  name: 'scale',
  title: '1,000 tasks against 100, each of one 2 s request',
  async run(host) {
    const [small, large] = [await run(host, 100), await run(host, 1000)]
    const live = async (tasks: number) => (await run(host, tasks, { PROBE_HEAP: '1' })).liveBytes
    const peer = workflow(128)
    const theirs = await trial(host, { ...peer.options(host), script: lead([peer.call(names(1000))], worker) })
    return [
      ['1,000 tasks, seconds', large.seconds],
      ['times the time of 100', large.seconds / small.seconds, { most: 11 }],
      ['1,000 tasks, peak MB', large.megabytes],
      ['times the peak memory of 100', large.megabytes / small.megabytes, { most: 2 }],
      ['times the memory in use, without garbage', (await live(1000)) / (await live(100))],
      ['workflow with a pool of 128, seconds', theirs.seconds],
      ['its peak MB', theirs.peakBytes / 1e6],
    ]
  },
}

export const huge: Study = {
  name: 'huge',
  title: '10,000 tasks, each of one 2 s request',
  isOptional: true,
  async run(host) {
    const { seconds, megabytes } = await run(host, 10_000)
    return [
      ['seconds', seconds],
      ['peak MB', megabytes, { most: 1500 }],
    ]
  },
}

export const answers: Study = {
  name: 'answers',
  title: '10,000 plain tasks with answers of 100 kB',
  isOptional: true,
  async run(host) {
    const long = (request) => ({
      text: `${answer(request)}\n${'A line of the answer.\n'.repeat(4545)}`,
      durationMs: 200,
    })
    const script = lead([batch(10_000, { subagent_type: 'plain' })], long)
    const { result, seconds, peakBytes, calls } = await trial(host, { script })
    requireAll(result, 10_000)
    return [
      ['seconds', seconds],
      ['peak MB', peakBytes / 1e6, { most: 1500 }],
      ['longest event-loop stall, ms', calls[0].stallMs, { most: 250 }],
    ]
  },
}
