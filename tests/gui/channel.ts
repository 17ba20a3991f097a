import { type IncomingMessage, request as send } from 'node:http'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { expect, test } from 'vitest'
import { MANIFEST } from '../../pkg-js/web/protocol.ts'
import { names } from '../e2e/support.ts'
import { click, makeReal } from './browser.ts'
import { type Gui, openStreams, soon, streamsOf } from './gui.ts'

/** A whole body, or as much of a stream as comes before its first heartbeat. */
async function untilHeartbeat(body: Readable) {
  let text = ''
  for await (const chunk of body) {
    text += chunk
    if (text.endsWith('data: beat\n\n')) break
  }
  return text
}

export function channelTests(gui: Gui) {
  /** Unlike `fetch`, this can send any header. */
  const open = async (path: string, headers = {}, body?: unknown) => {
    const cookie = (await gui.context.cookies()).map(({ name, value }) => `${name}=${value}`).join('; ')
    const options = {
      method: body ? 'POST' : 'GET',
      headers: { cookie, 'content-type': 'application/json', ...headers },
    }
    return new Promise<IncomingMessage>((resolve, reject) =>
      send(new URL(`/${path}`, gui.dsh.url), options, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body)),
    )
  }
  const ask = async (...args: Parameters<typeof open>) => {
    const response = await open(...args)
    return { status: response.statusCode, text: await untilHeartbeat(response) }
  }

  test('another origin, another session and a wrong order get nothing', async () => {
    const { card, session } = await gui.watch(['secret-a', 'secret-b'])
    await soon(card.states).toBe('running running')
    const run = await card.root.getAttribute('data-run')
    const { base, wasm, views } = JSON.parse((await ask(MANIFEST)).text)
    expect(wasm).toMatch(/swarm-[0-9a-f]{12}-core\.wasm$/)
    const path = (route: string, id = session.id) => `${base}${route}?session=${id}&run=${run}&task=0&key=run:${run}:0`
    const order = (control: unknown, headers = {}, id = session.id) =>
      ask(`${base}control`, headers, { session: id, run, control })

    const strangers: [object, number][] = [
      [{ origin: 'http://other.test' }, 403],
      [{ origin: 'http://127.0.0.1:1' }, 403],
      [{ origin: 'null' }, 403],
      [{ host: '127.0.0.1.other.test' }, 403],
      [{ 'sec-fetch-site': 'cross-site' }, 403],
    ]
    if (gui.dsh.host.name !== '0.1') strangers.push([{ cookie: '' }, 401])
    for (const [headers, status] of strangers) {
      const paths = [
        MANIFEST,
        wasm,
        views,
        ...['events', 'snapshot', 'answer', 'results', 'search', 'patch', 'stamp'].map((route) => path(route)),
      ]
      const answers = await Promise.all([...paths.map((path) => ask(path, headers)), order('cancel', headers)])
      expect(answers.map((answer) => answer.status)).toEqual(answers.map(() => status))
    }

    const other = await gui.session()
    for (const route of ['events', 'snapshot', 'answer', 'results']) {
      expect((await ask(path(route))).text).toContain('secret-a')
      expect((await ask(path(route, other.id))).text).not.toContain('secret')
    }
    expect((await ask(path('events', 'nobody'))).status).toBe(404)
    expect((await ask(`${base}results?session=${session.id}&run=../${run}`)).status).toBe(404)
    expect((await order('cancel', {}, other.id)).status).toBe(404)
    expect((await order('cancel', { 'content-type': 'text/plain' })).status).toBe(415)
    for (const wrong of ['explode', { stopTask: -1 }, { retry: ['0'] }, null])
      expect((await order(wrong)).status).toBe(400)
    expect((await order({ stopTask: 99 })).status).toBe(200)
    expect((await order({ stopTask: 1 })).status).toBe(200)
    await soon(card.states).toBe('running aborted')
  })

  test('four pages share one stream, a hidden page has none, and five still answer', async () => {
    const first = await gui.watch(['a', 'b', 'c'])
    const { session, workers } = first
    await soon(first.card.states).toBe('running running running')
    const all = [first, ...(await Promise.all([1, 2, 3].map(() => gui.show(session))))]
    const everywhere = (states: string) => Promise.all(all.map(({ card }) => soon(card.states).toBe(states)))
    const streams = () => Promise.all(all.map(({ page }) => openStreams(page)))
    await everywhere('running running running')
    await soon(streams).toEqual([1, 0, 0, 0])
    await all[3].card.press('Abort c')
    await everywhere('running running aborted')

    const setVisibility = (value: string) =>
      first.page.evaluate((value) => {
        Object.defineProperty(document, 'visibilityState', { value, configurable: true })
        document.dispatchEvent(new Event('visibilitychange'))
      }, value)
    await setVisibility('hidden')
    await soon(async () => (await streams()).join('')).toMatch(/^0(100|010|001)$/)
    workers.reply('a')
    await soon(all[1].card.states).toBe('completed running aborted')
    await setVisibility('visible')
    await everywhere('completed running aborted')

    all.push(await gui.show(session))
    await everywhere('completed running aborted')
    await soon(streams).toEqual([0, 0, 0, 0, 0])
    await click(all[2].page.getByRole('button', { name: /^Stop/ }))
    await everywhere('completed aborted aborted')
  })

  test('a window that is really hidden, or loses the focus, catches up when it is back, and keeps its focused element', async () => {
    const { page, card, session, workers } = await gui.watch(['a', 'b'])
    await soon(card.states).toBe('running running')
    await using _ = page
    await makeReal(page)
    const devtools = await gui.context.newCDPSession(page)
    const { windowId } = await devtools.send('Browser.getWindowForTarget')
    await devtools.send('Browser.setWindowBounds', { windowId, bounds: { windowState: 'minimized' } })
    await soon(() => page.evaluate('document.visibilityState')).toBe('hidden')
    await soon(() => openStreams(page)).toBe(0)
    workers.reply('a')
    await devtools.send('Browser.setWindowBounds', { windowId, bounds: { windowState: 'normal' } })
    await soon(card.states).toBe('completed running')

    await page.route(/swarm-stamp/, (route) => route.abort())
    await card.press('Cancel the run')
    await soon(card.focus).toBe('A test')
    await session.turnEnd()
    await soon(card.status).toBe('cancelled')
    await soon(() => openStreams(page)).toBe(0)

    const front = await gui.show(session)
    await front.page.bringToFront()
    await soon(() => page.evaluate('document.hasFocus()')).toBe(false)
    gui.dsh.model.script = () => 'Done.'
    await front.card.press('Resume')
    await soon(front.card.status).toBe('completed')
    expect(await card.status()).toBe('cancelled')
    await page.bringToFront()
    await soon(card.status).toBe('completed')
    await soon(card.focus).toBe('A test')
  })

  test('a reader that stalls holds up nobody, has nothing queued for it, and then misses nothing', async () => {
    const { card, workers, session } = await gui.watch(300, { subagent_type: 'plain' })
    await soon(card.status).toBe('running')
    const { base } = JSON.parse((await ask(MANIFEST)).text)
    const key = `run:${await card.root.getAttribute('data-run')}:0`
    const reader = await open(`${base}events?session=${session.id}&key=${key}`)
    // The stream clips each field alone, so these make far more than a socket can hold.
    const wide = JSON.stringify(Object.fromEntries(names(500).map((name) => [name, 'x'.repeat(80)])))
    for (const item of names(300)) workers.reply(item, wide)
    await soon(card.status).toBe('completed')

    const [woke, frames] = [Date.now(), [] as { from: number; to: number; now: number; lines: string }[]]
    for await (const line of createInterface({ input: reader })) {
      if (line.startsWith('data: {')) frames.push(JSON.parse(line.slice('data: '.length)))
      if (frames.at(-1)?.lines.includes('"closed"')) break
    }
    reader.destroy()
    expect(frames.map(({ from }) => from)).toEqual([0, ...frames.slice(0, -1).map(({ to }) => to)])
    expect(frames.flatMap(({ lines }) => lines.match(/"ended"/g) ?? [])).toHaveLength(300)
    expect(frames.at(-1)!.now).toBeGreaterThanOrEqual(woke)
  })

  test('a page without a card loads neither the wasm nor a stream', async () => {
    gui.dsh.model.script = () => 'Nothing to do.'
    const session = await gui.session()
    await session.prompt()
    const { page } = await gui.show(session)
    await page.getByText('Nothing to do.').first().waitFor()
    const ours = async () => {
      const loaded = await page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => name))
      return new Set(loaded.flatMap((url) => url.match(/\/swarm-(?!language)[^?]*/) ?? []))
    }
    await soon(ours).toEqual(new Set(['/swarm-manifest', '/swarm-list']))
    expect(await streamsOf(page)).toEqual([])
  })
}
