import { answer, batch } from '../../tests/e2e/support.ts'
import { lead, leadLog, promptsOf, workerLog } from '../../tests/rig/scripts.ts'
import { Web } from '../../tests/rig/web.ts'
import type { Study } from './study.ts'

export const beside: Study = {
  name: 'beside',
  title: '8 tasks beside a run of 1,000, with 1 s requests and 8 in flight for workers and leads together',
  async run(host) {
    const worker = (request) => ({ text: answer(request), durationMs: 1000 })
    const dsh = await new Web(host, {
      limits: { inFlight: 8 },
      exempt: () => false,
      settings: { confirmAbove: 1000 },
      script: (request) => lead([batch(promptsOf(request)[0] === 'Large' ? 1000 : 8)], worker)(request),
    }).open()
    try {
      const [large, small] = [await dsh.createSession(), await dsh.createSession()]
      await large.send('Large')
      await dsh.until(() => workerLog(dsh.model).length > 60)
      const start = performance.now()
      const { data } = await small.prompt('Small')
      const seconds = (performance.now() - start) / 1000
      if (data.reason.kind !== 'completed') throw new Error(`The small run's lead failed: ${JSON.stringify(data)}`)
      const own = leadLog(dsh.model).filter(({ request }) => request.agentId === small.id)
      const waits = [0, 1]
        .map((step) => own.filter(({ request }) => request.step === step))
        .map((tries) => tries.at(-1)!.arrivedAt - tries[0].arrivedAt)
      return [
        ["the small session's whole turn, seconds (the large run takes 125)", seconds, { most: 10 }],
        ["its lead's longest wait after a refusal, seconds", Math.max(...waits) / 1000, { most: 2 }],
      ]
    } finally {
      await dsh.close()
    }
  },
}
