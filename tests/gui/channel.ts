import { request as send } from 'node:http'
import type { Readable } from 'node:stream'
import { expect, test } from 'vitest'
import { MANIFEST } from '../../pkg-js/web/protocol.ts'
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
  const ask = async (path: string, headers = {}, body?: unknown) => {
    const cookie = (await gui.context.cookies()).map(({ name, value }) => `${name}=${value}`).join('; ')
    const options = {
      method: body ? 'POST' : 'GET',
      headers: { cookie, 'content-type': 'application/json', ...headers },
    }
    return new Promise<{ status?: number; text: string }>((resolve, reject) =>
      send(new URL(`/${path}`, gui.dsh.url), options, async (it) =>
        resolve({ status: it.statusCode, text: await untilHeartbeat(it) }),
      )
        .on('error', reject)
        .end(body && JSON.stringify(body)),
    )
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
      const paths = [MANIFEST, wasm, views, ...['events', 'snapshot', 'answer', 'results'].map((route) => path(route))]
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
    expect(await streams()).toEqual([1, 0, 0, 0])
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
    expect(await streams()).toEqual([0, 0, 0, 0, 0])
    await all[2].page.getByRole('button', { name: /^Stop/ }).click()
    await everywhere('completed aborted aborted')
  })

  test('a page without a card loads neither the wasm nor a stream', async () => {
    gui.dsh.model.script = () => 'Nothing to do.'
    const session = await gui.session()
    await session.prompt()
    const { page } = await gui.show(session)
    await page.getByText('Nothing to do.').first().waitFor()
    const loaded = await page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => name))
    expect(new Set(loaded.flatMap((url) => url.match(/\/swarm-[^?]*/) ?? []))).toEqual(
      new Set(['/swarm-manifest', '/swarm-list']),
    )
    expect(await streamsOf(page)).toEqual([])
  })
}
