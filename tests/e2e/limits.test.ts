import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  elements,
  headless,
  hosts,
  lead,
  leadSaw,
  never,
  parseEnvelope,
  subagentLimits,
  toolResultsOf,
  until,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, plugin, resultIn, served, threeSteps } from './support.ts'

describe.each(hosts)('limits on DSH $version', (host) => {
  test.each([
    ['2 in flight', { inFlight: 2 }, 'adaptive'],
    ['5 a second', { perSecond: 5 }, 'adaptive'],
    ['6 in flight, under Kimi’s pacing', { inFlight: 6 }, 'kimi'],
  ])('loses and repeats nothing when the provider allows %s', async (_, limits, pacing) => {
    const dsh = await headless(host, {
      limits,
      settings: { pacing },
      script: lead([batch(8)], threeSteps(pacing === 'kimi' ? 1000 : 200)),
    })
    await dsh.run()
    expect(lastResult(dsh).summary).toBe('completed: 8')
    expect(served(dsh)).toHaveLength(24)
    expect(workerLog(dsh.model).some((entry) => entry.outcome === 'refused')).toBe(true)
  })

  test('never has more than maxConcurrent workers, before or after a 429', async () => {
    let requests = 0
    const dsh = await headless(host, {
      settings: { maxConcurrent: 6 },
      script: lead([batch(24)], (request) =>
        ++requests === 10 ? { status: 429 } : { text: answer(request), durationMs: 900 },
      ),
    })
    await dsh.run()
    expect(lastResult(dsh).summary).toBe('completed: 24')
    expect(dsh.model.peakInFlight).toBe(6)
  })

  test('waits out a Retry-After that would kill a stock subagent', async () => {
    let refusedAt = 0
    const dsh = await headless(host, {
      settings: { workerTimeoutMs: 6000 },
      script: lead([batch(2)], (request) => {
        refusedAt ||= performance.now()
        return performance.now() - refusedAt < 1000 ? { status: 429, retryAfter: 11 } : answer(request)
      }),
    })
    await dsh.run()
    expect(lastResult(dsh).summary).toBe('completed: 2')
    for (const { arrivedAt } of served(dsh).slice(-1)) expect(arrivedAt - refusedAt).toBeGreaterThan(11_000)
    expect(workerLog(dsh.model).length).toBeLessThanOrEqual(4)
  })

  test('shares one gate between sessions', async () => {
    const dsh = await web(host, { limits: { inFlight: 3 }, script: lead([batch(12)], threeSteps(150)) })
    const sessions = [await dsh.createSession(), await dsh.createSession()]
    await Promise.all(sessions.map((session) => session.prompt()))
    expect(served(dsh)).toHaveLength(72)
    expect(workerLog(dsh.model).length - 72).toBeLessThan(36)
  })

  test('gives a slow, a silent and an unstarted worker three different reasons', async () => {
    const dsh = await web(host, {
      plugins: [plugin('one-shot')],
      settings: { workerTimeoutMs: 4000 },
      script: lead([batch(['slow', 'silent', { item: 'late', type: 'late' }, 'fine'])], (request) => {
        if (itemOf(request) === 'fine') return 'Fine'
        if (itemOf(request) === 'silent') return { text: 'I was about to', fault: 'stall' }
        return { ...call('glob', { pattern: `${request.step}` }), text: 'Still looking', durationMs: 300 }
      }),
    })
    await (await dsh.createSession()).prompt()

    const failed = { outcome: 'failed', state: 'started', agent_id: expect.any(String) }
    expect(lastResult(dsh).rows).toMatchObject([
      { ...failed, text: expect.stringMatching(/still working.*Still looking/s) },
      { ...failed, text: expect.stringMatching(/silent.*I was about to/s) },
      { outcome: 'failed', state: 'not_started', text: expect.stringContaining('never started') },
      { outcome: 'completed' },
    ])
    await until(() => existsSync(join(dsh.workspace, 'late-child-stopped')))
    expect(dsh.model.inFlight).toBe(0)
  })

  test('nests within maxDepth and maxAgents, even with one live worker', async () => {
    const stock = call('workflow', { meta: { name: 'x', description: 'x' }, script: `return agent('Do stock')` })
    const dsh = await headless(host, {
      rows: host.name === '0.2' ? [subagentLimits({ maxActiveSubagents: 128, maxDepth: 5 })] : [],
      settings: { maxDepth: 2, maxAgents: 5, maxConcurrent: 1 },
      script: lead([batch(['a', 'b'])], (request) => {
        const item = itemOf(request)
        const own = { a: [batch(['a1', 'a2']), stock], b: [batch(['b1', 'b2']), stock], a1: [batch(2)], a2: [stock] }[
          item
        ]
        return own?.[request.step] ?? `${item}: ${toolResultsOf(request).join('\n').replaceAll('<', '[')}`
      }),
    })
    await dsh.run()

    const [a, b] = lastResult(dsh).rows.map((row) => row.text)
    expect(a).toContain('completed: 2')
    expect(a).toContain('past the limit of 2 (maxDepth)')
    expect(b).toContain('all the agents that maxAgents (5) allows')
    expect([...new Set(workerLog(dsh.model).map(({ request }) => itemOf(request)))]).toEqual([
      'a',
      'a1',
      'a2',
      'stock',
      'b',
    ])
  })

  describe.runIf(host.name === '0.2')('of the host', () => {
    test('keeps its 8 slots busy, and says that they held the run back', async () => {
      const dsh = await headless(host, {
        rows: [subagentLimits({ maxActiveSubagents: 8 })],
        script: lead([batch(64)], (request) => ({ text: answer(request), durationMs: 700 })),
      })
      await dsh.run()
      expect(lastResult(dsh).summary).toBe('completed: 64')
      expect(dsh.model.peakInFlight).toBe(8)
      expect(elements(leadSaw(dsh.model)[0], 'note')[0].text).toContain('subagent.maxActiveSubagents')
    })

    test('shares its slots with subagents that are not ours', async () => {
      const other = call('subagent', { description: 'Other', prompt: 'Do other', run_in_background: true })
      const dsh = await web(host, {
        rows: [subagentLimits({ maxActiveSubagents: 3 })],
        script: lead([other, batch(8)], (request) =>
          itemOf(request) === 'other' ? never() : { text: 'Done', durationMs: 300 },
        ),
      })
      await (await dsh.createSession()).prompt()
      expect(lastResult(dsh).summary).toBe('completed: 8')
    })

    test('allows no nesting by default, and no deadlock on its slots once it does', async () => {
      const script = lead([batch(['a', 'b', 'c'])], (request) => {
        if (itemOf(request).length > 1) return 'Leaf'
        return request.step === 0 ? { ...batch(2), durationMs: 800 } : toolResultsOf(request)[0].replaceAll('<', '[')
      })
      const dsh = await headless(host, { script })
      await dsh.run()
      for (const row of lastResult(dsh).rows) expect(row.text).toContain("DSH's subagent.maxDepth")

      dsh.configure({ rows: [subagentLimits({ maxActiveSubagents: 3, maxDepth: 2 })] })
      await dsh.run()
      const texts = lastResult(dsh).rows.map((row) => row.text)
      expect(texts.filter((text) => text.includes('completed: 2'))).toHaveLength(2)
      expect(texts.filter((text) => text.includes('Do this work yourself'))).toHaveLength(1)
    })
  })

  test('pauses at its budget with answers bought, and resumes', async () => {
    const usage = { input: 900, cached: 0, output: 100 }
    const resume = (request) => batch([], { resume_run: resultIn(request).run.id, budget_tokens: 1_000_000 })
    const dsh = await headless(host, {
      script: lead([batch(30, { budget_tokens: 40_000 }), resume], (request) => ({
        ...threeSteps(50)(request),
        usage,
      })),
    })
    await dsh.run()

    const paused = parseEnvelope(leadSaw(dsh.model)[0])
    expect(paused.run).toMatchObject({ status: 'paused', reason: expect.stringContaining('40000') })
    expect(Number(paused.run.input_tokens) + Number(paused.run.output_tokens)).toBeLessThanOrEqual(44_000)
    expect(paused.counts.completed).toBeGreaterThanOrEqual(12)
    expect(lastResult(dsh).summary).toBe('completed: 30')
  })

  test('asks the user above confirmAbove, where there is one', async () => {
    const options = { settings: { confirmAbove: 2 }, script: lead([batch(3), batch(3), batch(2)], answer) }
    const dsh = await web(host, options)
    const session = await dsh.createSession()
    await session.send()
    await (await dsh.nextQuestion()).answer([{ id: 'swarm', selected: ['Do not start'] }])
    const second = await dsh.nextQuestion()
    expect(workerLog(dsh.model)).toEqual([])
    await second.answer([{ id: 'swarm', selected: ['Start'] }])
    await session.turnEnd()
    expect(leadSaw(dsh.model)).toEqual(
      ['declined', 'completed: 3', 'completed: 2'].map((text) => expect.stringContaining(text)),
    )

    const alone = await headless(host, options)
    await alone.run()
    expect(leadSaw(alone.model)[0]).toContain('completed: 3')
  })
})
