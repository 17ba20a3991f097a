import { expect, test } from 'vitest'
import { batch, itemOf } from '../e2e/support.ts'
import { isLead, promptsOf, toolResultsOf } from '../rig/index.ts'
import { type Gui, soon, streamsOf } from './gui.ts'

export function recoveryTests(gui: Gui) {
  const { dsh } = gui

  test('is right after a failed stream, a reload and Stop', async () => {
    await gui.context.route(/swarm-events/, (route) => route.abort())
    const { page, card, workers } = await gui.watch(['a', 'b'])
    workers.reply('a')
    await soon(card.text).toContain('the connection to DSH failed')
    await gui.context.unrouteAll()
    await soon(card.states).toBe('completed running')
    await page.reload()
    await soon(card.states).toBe('completed running')
    await page.getByRole('button', { name: /^Stop/ }).click()
    await soon(card.status).toBe('cancelled')
    await page.reload()
    await soon(card.states).toBe('completed aborted')
    expect([await card.root.isVisible(), await streamsOf(page)]).toEqual([true, []])
  })

  test('is right after DSH is killed, and resumes the run', async () => {
    // After a restart, DSH 0.2's hot reload blanks an open page, with or without this plugin.
    await gui.context.route(/plugins\/events/, (route) => route.abort())
    const { page, card, workers, session } = await gui.watch(['a', 'b'])
    workers.reply('a')
    await soon(card.states).toBe('completed running')
    await gui.summarySaved(session)
    await dsh.process.kill()
    await soon(card.text).toContain('Reconnecting')
    await dsh.start(new URL(dsh.url).port)
    await soon(card.text).toContain('DSH stopped during the run')
    await page.reload()
    await soon(card.states).toBe('completed queued')

    dsh.model.script = (request) => (isLead(request) ? 'Noted.' : `Again ${itemOf(request)}`)
    await card.press('Resume')
    await soon(card.status).toBe('completed')
    await soon(card.text).toMatch(/Done a.*Again b/s)
    const heard = () => gui.lastRequest(session).messages
    await soon(() => heard().filter(({ text }) => text.includes('Again b')).length).toBe(1)
  })

  test('a restart pauses a background run and tells its lead; a control that missed DSH says so until it is back', async () => {
    await gui.context.route(/plugins\/events/, (route) => route.abort())
    const { card, workers, session } = await gui.watch(['a', 'b'], { run_in_background: true }, ['Started.'])
    workers.reply('a')
    await soon(card.states).toBe('completed running')
    await gui.summarySaved(session)
    await dsh.process.kill('SIGTERM')
    await card.press(/^(Pause|Resume)$/)
    await soon(card.text).toContain('DSH did not answer')
    await dsh.start(new URL(dsh.url).port)
    await soon(card.text).toMatch(/Paused.*shut down during the run/s)
    await soon(card.text).not.toContain('DSH did not answer')

    const told = () => promptsOf(gui.lastRequest(session)).filter((text) => text.includes('resume_run'))
    await session.prompt('How is it going?')
    expect(told()).toEqual([expect.stringContaining((await card.root.getAttribute('data-run'))!)])
  })

  test('shows the plain result, and why, without the wasm or the channel', async () => {
    const { session, workers } = await gui.start(['a', 'b'])
    for (const item of ['a', 'b']) workers.reply(item)
    await session.turnEnd()
    await gui.context.route(/core\.wasm/, (route) =>
      route.fulfill({ body: 'no wasm', contentType: 'application/wasm' }),
    )
    const { page, card } = await gui.show(session)
    await soon(card.text).toMatch(/live view is unavailable: .*WebAssembly.*a · Completed\sDone a.*Done b/s)
    expect(await card.text()).not.toMatch(/<\w+|agent_id/)

    await gui.context.unrouteAll()
    await gui.context.route(/swarm-snapshot/, (route) => route.fulfill({ body: 'not a frame\n' }))
    await card.press('Try again')
    await soon(card.text).toMatch(/the connection to DSH failed.*Done a/s)
    await gui.context.unrouteAll()
    await soon(card.states).toBe('completed completed')

    // Makes the next render of the card throw.
    await page.evaluate(() => {
      Math.round = new Proxy(Math.round, {
        apply(round, _, [value]) {
          if (new Error().stack?.includes('views.js')) throw new Error('A forced fault')
          return round(value)
        },
      })
    })
    await card.press('Timeline')
    await soon(card.text).toMatch(/A forced fault.*Done a/s)
    expect(await page.getByRole('tab', { name: 'Chat' }).isVisible()).toBe(true)
  })

  test('shows why a call was refused', async () => {
    const { card, session } = await gui.watch(['same', 'same'], {}, ['Sorry.', batch(3)])
    await soon(card.text).toMatch(/Not started\s+The item “same” is there twice.*The agent was told why[^.]*\.$/s)
    expect(await card.root.textContent()).not.toContain('Make them differ')
    await session.turnEnd()
    await gui.set({ maxAgents: 2 }, { maxAgents: 5000 })
    await session.prompt()
    await soon(card.text).toContain('the setting “Agents per run” (2) leaves room for 2')
    expect(toolResultsOf(gui.lastRequest(session)).at(-1)).toMatch(/^Error: This call .* maxAgents [^{]*$/)
  })
}
