import { batch, threeSteps } from '../../tests/e2e/support.ts'
import { Headless } from '../../tests/rig/headless.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { call, lead } from '../../tests/rig/scripts.ts'
import { median } from '../probe.ts'
import { requireAll, type Study, trial } from './study.ts'

const STARTS = 9

/** From the start of the process to the lead's first request, with the plugin and without it in turn. */
async function startups(host: Host) {
  const homes = [await new Headless(host).open(), await new Headless(host, { install: false }).open()]
  const times: number[][] = [[], []]
  for (let round = 0; round < STARTS; round++) {
    for (const [index, dsh] of homes.entries()) {
      const start = performance.now()
      await dsh.run()
      times[index].push(dsh.model.log.at(-1)!.arrivedAt - start)
    }
  }
  const bytes = homes.map(({ model }) => {
    const { system, toolSpecs } = model.log[0].request
    return Buffer.byteLength(system + JSON.stringify(toolSpecs))
  })
  await Promise.all(homes.map((dsh) => dsh.close()))
  return { ms: median(times[0]) - median(times[1]), bytes: bytes[0] - bytes[1] }
}

export const cost: Study = {
  name: 'cost',
  title: "the plugin's own cost, with 128 tasks of three 2 s requests",
  async run(host) {
    const worker = (request) =>
      request.step < 2
        ? { ...call('read', { file_path: 'a.txt', offset: request.step + 1 }), durationMs: 2000 }
        : threeSteps(2000)(request)
    const options = { files: { 'a.txt': 'one\ntwo\n' }, script: lead([batch(128)], worker) }
    const plain = await trial(host, options)
    const profiled = await trial(host, { ...options, env: { PROBE_PROFILE: process.env.PROBE_PROFILE ?? '1' } })
    requireAll(plain.result, 128)
    const sum = (kind: 'input' | 'cached') => plain.workers.reduce((total, { usage }) => total + usage![kind], 0)
    const cpu = profiled.calls[0].cpuMs!
    const added = await startups(host)
    return [
      // Our time is the same on both hosts, but DSH 0.1 spends less of its own.
      ["percent of the host's CPU", (100 * cpu.ours) / cpu.all, { most: host.name === '0.1' ? 9 : 7 }],
      ['ms of ours a task', cpu.ours / 128],
      ["ms of DSH's a task", (cpu.all - cpu.ours) / 128],
      ['longest event-loop stall, ms', plain.calls[0].stallMs, { most: 250 }],
      ['percent of input tokens that are cache hits', (100 * sum('cached')) / (sum('cached') + sum('input'))],
      [`ms added to DSH's start (medians of ${STARTS})`, added.ms, { most: 60 }],
      ["bytes added to the lead's system prompt and tools", added.bytes, { most: 12_000 }],
    ]
  },
}
