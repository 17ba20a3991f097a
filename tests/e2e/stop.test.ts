import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { call, hosts, isLead, lead, leadLog, never, subagentLimits, web, workerLog } from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, plugin, resumeLastRun, served } from './support.ts'

describe.each(hosts)('Stop on DSH $version', (host) => {
  test('stops workers and descendants, and the lead still gets the finished answers', async () => {
    let isResumed = false
    const child = call('subagent', { description: 'Child', prompt: 'Do child', run_in_background: true })
    const dsh = await web(host, {
      rows: host.name === '0.2' ? [subagentLimits({ maxActiveSubagents: 128, maxDepth: 3 })] : [],
      settings: { maxConcurrent: 5 },
      script: lead(
        [batch(['done', 'nests', 'delegates', 'talks', 'hangs', 'waits']), resumeLastRun()],
        async (request) => {
          const item = itemOf(request)
          // So that the nested batch is in line for this worker's slot.
          if (item === 'done')
            await dsh.until(() => workerLog(dsh.model).some((entry) => itemOf(entry.request) === 'x'))
          if (isResumed || item === 'done') return answer(request)
          if (item === 'talks') return { text: 'So far', fault: 'stall' }
          return (request.step === 0 && { nests: batch(['x', 'y']), delegates: child }[item]) || never()
        },
      ),
    })
    const session = await dsh.createSession()
    await session.send()
    await dsh.until(() => dsh.model.inFlight === 6)
    await sleep(300)
    await session.cancel()
    await session.turnEnd()
    await dsh.until(async () => dsh.model.inFlight === 0 && (await session.runningChildren()).length === 0)
    const requests = dsh.model.log.length
    await sleep(1000)
    expect(dsh.model.log).toHaveLength(requests)

    isResumed = true
    await session.prompt()
    const stopped = lastResult({ model: { log: leadLog(dsh.model).slice(0, 2) } })
    expect(stopped.run.status).toBe('cancelled')
    expect(stopped.rows).toMatchObject([
      { outcome: 'completed', text: 'Done done' },
      { outcome: 'aborted', state: 'started' },
      { outcome: 'aborted', state: 'started' },
      { outcome: 'aborted', state: 'started', text: 'So far' },
      { outcome: 'aborted', state: 'started' },
      { outcome: 'aborted', state: 'not_started' },
    ])
    const { summary, rows } = lastResult(dsh)
    expect(summary).toBe('completed: 6')
    expect(rows.slice(0, 5).map((row) => row.agent_id)).toEqual(stopped.rows.slice(0, 5).map((row) => row.agent_id))
    expect(served(dsh).filter(({ request }) => itemOf(request) === 'done')).toHaveLength(1)
  })

  test('leaves nothing of 32 endless workers, ten times over', { timeout: 240_000 }, async () => {
    const dsh = await web(host, {
      plugins: [plugin('agents')],
      script: (request) =>
        isLead(request) ? batch(32) : { ...call('glob', { pattern: `${request.step}` }), durationMs: 1500 },
    })
    const session = await dsh.createSession()
    const heaps = []
    for (let round = 1; round <= 10; round++) {
      const before = workerLog(dsh.model).length
      await session.send()
      // Some rounds stop while workers are still starting.
      await dsh.until(() => workerLog(dsh.model).length >= before + (round % 2 ? 32 : 5))
      await session.cancel()
      await session.turnEnd()
      const requests = dsh.model.log.length
      await sleep(300)
      expect(dsh.model.log).toHaveLength(requests)
      expect(dsh.model.inFlight).toBe(0)
      expect(leadLog(dsh.model)).toHaveLength(round)
      const { reachable, heap } = JSON.parse((await session.command('/agents')).text)
      // DSH's idle sockets hold on to the agent that opened them.
      expect(reachable).toBeLessThanOrEqual(64)
      heaps.push(heap)
    }
    // DSH itself keeps an index entry for each session.
    expect(heaps[9] - heaps[1]).toBeLessThan(20e6)
  })
})
