import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { call, headless, hosts, lead, taskOf, workerLog } from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, plugin, readLines, served } from './support.ts'

const shell = (command, step) => call('bash', { command, description: `Try ${step}` })

describe.each(hosts)('workers that do not finish, on DSH $version', (host) => {
  test('a loop and endless work get a last turn, while polling and long work pass', async () => {
    const workers = {
      loop: ({ step }) => shell('cat missing.txt', step),
      cycle: ({ step }) => call('glob', { pattern: `*.${step % 2}` }),
      unknown: () => call('no_such_tool'),
      endless: ({ step }) => call('glob', { pattern: `*.${step}` }),
      polling: (request) => (request.step < 14 ? shell('sleep 0.3; echo pending', 0) : answer(request)),
      long: (request) => (request.step < 29 ? call('glob', { pattern: `*.${request.step}` }) : answer(request)),
    }
    const dsh = await headless(host, {
      settings: { maxWorkerRequests: 30 },
      script: lead([batch([...Object.keys(workers), 'deaf'])], (request) => {
        if (itemOf(request) === 'deaf') return call('glob', { pattern: '*' })
        if (request.tools.length > 0) return workers[itemOf(request)](request)
        expect(taskOf(request)).toContain('no more tools')
        return 'All that I found'
      }),
    })
    expect((await dsh.run()).code).toBe(0)

    const { rows, run } = lastResult(dsh)
    const row = Object.fromEntries(rows.map((row) => [row.item, row]))
    const requests = (item) => served(dsh).filter(({ request }) => itemOf(request) === item).length
    for (const item of ['loop', 'cycle', 'unknown']) {
      expect(row[item]).toMatchObject({ outcome: 'failed', text: expect.stringMatching(/loop.*All that I found/s) })
    }
    expect(row.endless).toMatchObject({ outcome: 'failed', text: expect.stringMatching(/30 requests.*All that/s) })
    expect(row.deaf).toMatchObject({ outcome: 'failed', text: expect.stringContaining('loop') })
    expect(['cycle', 'unknown', 'endless', 'deaf'].map(requests)).toEqual([21, 11, 31, 11])
    expect(row.polling).toMatchObject({ outcome: 'completed', tool_calls: '14' })
    expect(row.long).toMatchObject({ outcome: 'completed', tool_calls: '29' })
    expect(readLines(run.results_file)[5].tool_calls).toBe(29)
  })

  test('time in which DSH was frozen counts against nobody, and the debug log says why tasks wait', async () => {
    const dsh = await headless(host, {
      settings: { workerTimeoutMs: 6000, stallTimeoutMs: 4000 },
      limits: { inFlight: 3 },
      plugins: [plugin('debug-log')],
      script: lead([batch(24)], (request) => ({ text: answer(request), durationMs: 600 })),
    })
    const process = dsh.start()
    await dsh.model.until(() => served(dsh).length >= 4)
    void process.kill('SIGSTOP')
    await sleep(7000)
    void process.kill('SIGCONT')
    const { stderr } = await process.exited
    expect(lastResult(dsh).summary).toBe('completed: 24')
    expect(workerLog(dsh.model).filter(({ outcome }) => outcome === 'closed')).toEqual([])
    expect(stderr).toMatch(/the limit is 3 requests in flight/)
    expect(stderr).toMatch(/tasks wait, because the provider has no room/)
    expect(stderr).toMatch(/stood still/)
  })
})
