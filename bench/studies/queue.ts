import { answer, batch, threeSteps } from '../../tests/e2e/support.ts'
import { lead } from '../../tests/rig/scripts.ts'
import { LOCAL_ROUTE, startLocalModel } from '../local-model/server.ts'
import { median } from '../probe.ts'
import { requireAll, type Study, trial } from './study.ts'

export const queue: Study = {
  name: 'queue',
  title: 'a scripted server with 2 slots that never refuses, and 40 tasks of three 0.5 s requests',
  async run(host) {
    const options = { limits: { slots: 2 }, settings: { workerTimeoutMs: 10_000 } }
    const { result, seconds, workers } = await trial(host, { ...options, script: lead([batch(40)], threeSteps(500)) })
    requireAll(result, 40)
    const waits = workers.slice(workers.length / 2).map(({ arrivedAt, startedAt }) => startedAt - arrivedAt)
    return [
      ['times the floor', seconds / 30, { most: 1.1 }],
      ['requests sent twice', workers.length - 120, { most: 6 }],
      ['median wait for a slot in the second half, ms', median(waits)],
    ]
  },
}

const TASKS = 60

export const llama: Study = {
  name: 'llama',
  title: `llama.cpp with one slot and SmolLM2-360M-Instruct, and ${TASKS} plain tasks`,
  isOptional: true,
  async run(host) {
    const server = await startLocalModel(1)
    try {
      const items = Array.from({ length: TASKS }, (_, index) => `${index + 11} plus ${index + 3}`)
      const template = 'What is {{item}}? Answer in one short sentence.'
      const call = batch(items, { prompt_template: template, subagent_type: 'plain', model: LOCAL_ROUTE })
      const settings = { workerTimeoutMs: 20_000 }
      const { result, seconds } = await trial(host, { rows: [server.row], settings, script: lead([call], answer) })
      const bodies = new Set(server.log.map(({ body }) => body))

      // The floor: the same requests, sent straight to the server with one always waiting.
      const [start, rest] = [performance.now(), bodies.values()]
      const send = async () => {
        for (const body of rest)
          await (await fetch(`${server.url}/v1/chat/completions`, { method: 'POST', body })).text()
      }
      await Promise.all([send(), send()])
      const floor = (performance.now() - start) / 1000
      const completed = Number(result.match(/completed: (\d+)/)?.[1] ?? 0)
      return [
        ['seconds', seconds],
        ['times the floor', seconds / floor, { most: 1.1 }],
        ['tasks not completed', TASKS - completed, { most: 0 }],
        ['requests sent twice', server.log.length - bodies.size, { most: 3 }],
        ['most requests in flight', Math.max(...server.log.map(({ inFlight }) => inFlight))],
      ]
    } finally {
      server.close()
    }
  },
}
