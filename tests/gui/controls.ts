import { expect, test } from 'vitest'
import { resumeLastRun } from '../e2e/support.ts'
import { promptsOf, workerLog } from '../rig/index.ts'
import { Card, GIVING_UP, type Gui, openStreams, soon } from './gui.ts'

export function controlTests(gui: Gui) {
  const { model } = gui.dsh

  test('stops, retries, pauses and downloads; late work reaches the lead once', async () => {
    const { page, card, workers, session } = await gui.watch(['a', 'b', 'c', 'd'])
    await soon(card.states).toBe('running running running running')
    await soon(() => workers.asked.size).toBe(4)
    await card.press('Abort a')
    workers.reply('b', GIVING_UP)
    workers.reply('c', GIVING_UP)
    await soon(card.states).toBe('aborted failed failed running')

    await card.press('Pause')
    await soon(card.status).toBe('suspended')
    const sent = workerLog(model).length
    await card.press('Retry b')
    await soon(card.states).toBe('aborted queued failed running')
    workers.reply('d')
    await soon(card.states).toBe('aborted queued failed completed')
    expect(workerLog(model).length).toBe(sent)
    await card.press('Resume')
    workers.reply('b')
    await session.turnEnd()
    await soon(card.status).toBe('incomplete')
    await soon(() => openStreams(page)).toBe(0)

    await card.press('Retry failed')
    await soon(card.states).toBe('aborted completed running completed')
    await soon(card.focus).toBe('A test')
    workers.reply('c')
    await session.turnEnd()
    await soon(card.states).toBe('aborted completed completed completed')
    await session.prompt('Anything else?')
    const told = promptsOf(gui.lastRequest(session)).filter((text) => text.includes('<agent_swarm_result>'))
    expect(told).toEqual([expect.stringContaining('Done c')])

    await card.press('Download the results')
    const { name, text } = await card.download('JSON Lines')
    expect(name).toMatch(/^run-\w+\.jsonl$/)
    const rows = text.trimEnd().split('\n')
    expect(rows.map((row) => JSON.parse(row).result)).toEqual([null, 'Done b', 'Done c', 'Done d'])
    expect((await card.download('CSV')).text).toMatch(/item,outcome,result,error.*d,completed,Done d/s)
  })

  test('a synthesis that failed is retried from the card', async () => {
    const { card, workers, session } = await gui.watch(['a', 'b'], { synthesize: true })
    const script = model.script
    let isDown = true
    model.script = (request) => {
      if (!promptsOf(request).join().includes('<swarm_answer')) return script(request)
      return isDown ? { text: 'Half', finish: 'max-tokens' } : 'The merged report'
    }
    workers.reply('a')
    workers.reply('b')
    await session.turnEnd()
    await soon(card.status).toBe('incomplete')
    isDown = false
    await card.press('Retry failed')
    await soon(card.status).toBe('completed')
    await soon(card.text).toContain('The merged report')
    await session.turnEnd()
    model.script = script
  })

  test('a background run stays live after its call, and a resumed run folds its first card', async () => {
    const { page, card, workers, session } = await gui.watch(['a', 'b'], { run_in_background: true }, [
      'Started.',
      resumeLastRun(),
    ])
    await session.turnEnd()
    await soon(card.states).toBe('running running')
    workers.reply('a')
    workers.reply('b', GIVING_UP)
    await soon(() => page.locator('.swarm-card').count()).toBe(2)
    await soon(card.states).toBe('completed running')
    await soon(new Card(page, 0).text).toContain('continued below')
    workers.reply('b')
    await soon(card.status).toBe('completed')
    await soon(new Card(page, 0).status).toBe('completed')
  })
}
