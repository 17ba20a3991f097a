import { describe, expect, onTestFinished, test } from 'vitest'
import { Limiter } from './limiter.ts'
import { PrefixCache } from './prefix-cache.ts'
import { ScriptedModel } from './server.ts'

async function serve(options) {
  const model = await new ScriptedModel(options).start()
  onTestFinished(() => model.close())
  const post = (content = 'hello', { system = 'shared', signal } = {}) =>
    fetch(`${model.url}/v1/messages`, {
      method: 'POST',
      body: JSON.stringify({ model: 'm', system, messages: [{ role: 'user', content }] }),
      signal,
    })
  const ask = async (...args) => (await post(...args)).text()
  return { model, post, ask, outcomes: () => model.log.map((entry) => entry.outcome) }
}

describe('the server', () => {
  test('refuses requests over the cap while others are held', async () => {
    const held = Promise.withResolvers()
    const { model, post, ask, outcomes } = await serve({
      script: () => held.promise,
      limits: { inFlight: 2, retryAfter: 30 },
    })
    const admitted = [ask(), ask()]
    await model.until(() => model.inFlight === 2)
    const refused = await post()
    expect([refused.status, refused.headers.get('retry-after')]).toEqual([429, '30'])
    held.resolve('ok')
    await Promise.all(admitted)
    expect(outcomes()).toEqual(['served', 'served', 'refused'])
    expect([model.inFlight, model.peakInFlight]).toEqual([0, 2])
  })

  test('answers a title request during an outage, and does not log it', async () => {
    const { model, post, ask } = await serve({ limits: { outage: true } })
    expect(await ask('x', { system: 'Create a concise title for this' })).toContain('Scripted session')
    expect(model.log).toEqual([])
    expect((await post()).status).toBe(503)
    model.limits = {}
    expect((await post()).status).toBe(200)
  })

  test('sends keep-alives until the first token, and ends after the duration', async () => {
    const { model, ask } = await serve({ script: () => ({ text: 'late', firstTokenMs: 400, durationMs: 500 }) })
    expect(await ask()).toMatch(/^: keep-alive\n\n.*late/s)
    expect(model.log[0].endedAt - model.log[0].arrivedAt).toBeGreaterThan(495)
  })

  test.each(['stall', 'queued'])('holds a %s stream open until the client leaves', async (fault) => {
    const { model, post, outcomes } = await serve({ script: () => ({ text: 'partial', fault }) })
    const client = new AbortController()
    const { value } = await (await post('x', { signal: client.signal })).body.getReader().read()
    expect(Buffer.from(value).includes('partial')).toBe(fault === 'stall')
    expect(outcomes()).toEqual(['open'])
    client.abort()
    await model.until(() => model.inFlight === 0)
    expect(outcomes()).toEqual(['closed'])
  })

  test('lets requests beyond its slots wait', async () => {
    const { model, ask } = await serve({ limits: { slots: 1 }, script: () => ({ text: 'x', durationMs: 30 }) })
    await Promise.all(['a', 'b', 'c'].map((item) => ask(item)))
    expect(model.log.map(({ outcome }) => outcome)).toEqual(['served', 'served', 'served'])
    for (const later of [1, 2]) expect(model.log[later].startedAt).toBeGreaterThanOrEqual(model.log[later - 1].endedAt)
  })

  test('rethrows an error of the script when it closes', async () => {
    const model = await new ScriptedModel({ script: () => Promise.reject(new Error('bad script')) }).start()
    await fetch(`${model.url}/chat/completions`, { method: 'POST', body: '{"messages":[]}' })
    expect(() => model.close()).toThrow('bad script')
  })
})

describe('the rate limit', () => {
  const admitted = (limits, arrivals) => {
    const limiter = Object.assign(new Limiter(), { limits })
    return arrivals.filter((now) => !limiter.refusal(now, 0))
  }
  const arrivals = [900, 901, 902, 1000, 1001, 1402, 1403]

  test('refills a bucket evenly', () => {
    expect(admitted({ perSecond: 2 }, arrivals)).toEqual([900, 901, 1402])
  })

  test('resets a window on the second', () => {
    expect(admitted({ perSecond: 2, counting: 'window' }, arrivals)).toEqual([900, 901, 1000, 1001])
  })
})

test('the cache hits only some seconds after two requests with a prefix have completed', () => {
  const cache = new PrefixCache()
  const lookUp = (text, now) => cache.lookUp({ model: 'm', system: 'x'.repeat(5000), messages: [{ text }] }, now)
  lookUp('a', 0).store(1000)
  expect(lookUp('b', 9000).cached).toBe(0)
  lookUp('b', 9000).store(10_000)
  expect([12_000, 13_000].map((now) => lookUp('c', now).cached)).toEqual([0, 1024])
})
