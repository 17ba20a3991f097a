import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { headless, hosts, lead, leadSaw, parseEnvelope, promptsOf, repository, workerLog } from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, resumeLastRun, served, threeSteps } from './support.ts'

const adapters = [
  ['the DeepSeek adapter', {}],
  ['the OpenAI-compatible adapter', { model: 'gateway/small' }],
]

describe.each(hosts)('faults on DSH $version', (host) => {
  describe.each(adapters)('through %s', (_, route) => {
    test('sends a request again after a passing fault, and fails only the task of a lasting one', async () => {
      const passing = {
        429: { status: 429 },
        500: { status: 500 },
        503: { status: 503 },
        529: { status: 529 },
        reset: { fault: 'reset' },
        break: { text: 'Half', fault: 'break' },
        stall: { text: 'Half', fault: 'stall' },
        malformed: { fault: 'malformed' },
        overloaded: { fault: 'overloaded' },
        abandoned: { fault: 'abandoned', firstTokenMs: 600 },
        starved: { text: 'Half', finish: 'no-resource' },
        queued: { text: 'Done queued', firstTokenMs: 2500, durationMs: 2600 },
      }
      const lasting = {
        rejected: [{ status: 400, message: 'Content policy' }, /Content policy/],
        walled: [{ status: 403, body: '<!DOCTYPE html><title>Attention Required!</title>' }, /403/],
        large: [{ status: 429, message: 'Request too large for this model' }, /too large/],
        unheard: [{ status: 422, message: 'Fehler E17' }, /Fehler E17/],
        broken: [{ text: 'Half', fault: 'break' }, /Partial text:\nHalf$/],
        cut: [{ text: 'As I was', finish: 'max-tokens' }, /token limit.*As I was/s],
        blank: [{ text: ' \n', reasoning: 'Hm' }, /blank/],
      }
      const seen = new Set()
      const dsh = await headless(host, {
        gateway: true,
        settings: { stallTimeoutMs: 1000 },
        script: lead([batch([...Object.keys(passing), ...Object.keys(lasting)], route)], (request) => {
          const item = itemOf(request)
          if (lasting[item]) return lasting[item][0]
          return seen.has(item) ? answer(request) : seen.add(item) && passing[item]
        }),
      })
      expect((await dsh.run()).code).toBe(0)

      const rows = Object.fromEntries(lastResult(dsh).rows.map((row) => [row.item, row]))
      const outcomes = (item) => workerLog(dsh.model).flatMap((it) => (itemOf(it.request) === item ? [it.outcome] : []))
      for (const item of Object.keys(passing))
        expect(rows[item]).toMatchObject({ outcome: 'completed', text: `Done ${item}` })
      for (const [item, [, cause]] of Object.entries(lasting)) {
        expect(rows[item]).toMatchObject({ outcome: 'failed', state: 'started', text: expect.stringMatching(cause) })
      }
      expect(outcomes('queued')).toHaveLength(1)
      expect(outcomes('rejected').length).toBeLessThanOrEqual(6)
      for (const item of ['walled', 'large', 'unheard']) expect(outcomes(item).length).toBeLessThanOrEqual(12)
      expect(outcomes('broken')).toHaveLength(4)
      const [stalled, again] = workerLog(dsh.model).filter(({ request }) => itemOf(request) === 'stall')
      expect(stalled.endedAt).toBeLessThan(again.endedAt)
    })

    test('takes a refusal in any form for a limit', async () => {
      const forms = [
        { status: 429, code: 'insufficient_quota', message: 'You exceeded your current quota' },
        { status: 403, message: 'Bitte warten' },
        { status: 402, message: 'Too many in-flight requests for your credits' },
      ]
      const calls = forms.map((wording, index) => () => {
        dsh.model.limits = { inFlight: 6 - index, wording }
        return batch(16, route)
      })
      const dsh = await headless(host, {
        gateway: true,
        plugins: [join(repository, 'examples/debug-log.mjs')],
        script: lead(calls, (request) => ({ text: answer(request), durationMs: 600 })),
      })
      expect((await dsh.run()).stderr).toMatch(/^swarm: .*the limit is \d+ /m)
      expect(leadSaw(dsh.model).map((text) => parseEnvelope(text).summary)).toEqual(Array(3).fill('completed: 16'))
      expect(served(dsh)).toHaveLength(48)
    })

    test('pauses when the account or the route fails, says why once, and resumes exactly the rest', async () => {
      const faults = [
        { status: 402, message: 'Please top up' },
        { status: 400, message: 'Your credit balance is too low' },
        { status: 404, message: 'Modell unbekannt' },
      ]
      let left = 19
      let refusals = 0
      const mended = (request) => {
        faults.shift()
        left = faults.length > 0 ? 5 : 999
        expect(refusals).toBeLessThanOrEqual(25)
        refusals = 0
        return resumeLastRun()(request)
      }
      const messages = faults.map((fault) => fault.message)
      const dsh = await headless(host, {
        gateway: true,
        settings: { maxConcurrent: 4 },
        script: lead([batch(17, route), mended, mended, mended], (request) =>
          left-- > 0 ? threeSteps(100)(request) : ++refusals && faults[0],
        ),
      })
      await dsh.run()

      for (const [index, message] of messages.entries()) {
        const text = leadSaw(dsh.model)[index]
        expect(parseEnvelope(text).run).toMatchObject({ status: 'paused', reason: expect.stringContaining(message) })
        expect(parseEnvelope(text).counts.failed).toBeUndefined()
        expect(text.split(message)).toHaveLength(2)
      }
      expect(lastResult(dsh).summary).toBe('completed: 17')
      expect(served(dsh)).toHaveLength(51)
    })
  })

  test('names the time of a long Retry-After, probes on a resume, and leaves a flagged answer out of a synthesis', async () => {
    let isClosed = true
    const reopened = (request) => {
      isClosed = false
      return resumeLastRun()(request)
    }
    const dsh = await headless(host, {
      script: lead([batch(6, { synthesize: true }), reopened], (request) => {
        if (isClosed) return { status: 429, retryAfter: 5 * 3600 }
        const prompt = promptsOf(request).join()
        if (prompt.includes('Done item-4')) return { status: 400, message: 'Content Exists Risk' }
        return !prompt.includes('{{item}}')
          ? answer(request)
          : `Merged ${prompt.match(/(?<=Done |Merged .*)item-\d/g).join(' ')}`
      }),
    })
    await dsh.run()
    const [paused, finished] = leadSaw(dsh.model)
    expect(parseEnvelope(paused).run).toMatchObject({ status: 'paused', reason: expect.stringMatching(/\d\d:\d\d/) })
    expect(parseEnvelope(finished).summary).toBe('completed: 6')
    expect(finished).toMatch(/<synthesis[^>]* left_out="4"[^>]*>\s*Merged item-0 item-1 item-2 item-3 item-5/)
  })

  test('loses nothing at a server that queues, where the wait is longer than a worker may take', async () => {
    const dsh = await headless(host, {
      settings: { workerTimeoutMs: 3000 },
      limits: { slots: 1 },
      script: lead([batch(12)], threeSteps(200)),
    })
    await dsh.run()
    expect(lastResult(dsh).summary).toBe('completed: 12')
    expect(workerLog(dsh.model)).toHaveLength(36)
  })

  test('lets the cache take a long shared prefix before the rest start', async () => {
    const dsh = await headless(host, {
      script: lead([batch(10, { prompt_template: `${'The same brief. '.repeat(9000)}\nDo {{item}}` })], answer),
    })
    await dsh.run()
    expect(served(dsh).map(({ usage }) => usage.cached > 30_000)).toEqual([false, false, ...Array(8).fill(true)])
  })

  test('rides out a short outage, and pauses in a long one', async () => {
    let count = 0
    const recovered = (request) => {
      dsh.model.limits = {}
      return resumeLastRun()(request)
    }
    const dsh = await headless(host, {
      settings: { outageTimeoutMs: 6000 },
      script: lead([batch(12), recovered], (request) => {
        if (++count === 4) setTimeout(() => (dsh.model.limits = {}), 1500)
        if (count === 4 || count === 24) dsh.model.limits = { outage: 503 }
        return threeSteps(200)(request)
      }),
    })
    await dsh.run()
    expect(parseEnvelope(leadSaw(dsh.model)[0]).run).toMatchObject({
      status: 'paused',
      reason: expect.stringContaining('outageTimeoutMs'),
    })
    expect(lastResult(dsh).summary).toBe('completed: 12')
    expect(served(dsh)).toHaveLength(36)
  })
})
