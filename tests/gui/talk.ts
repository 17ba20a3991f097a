// The user steps in: writes to roles and workers, stops them, and resumes a team.

import { readFileSync } from 'node:fs'
import type { Page } from 'playwright-core'
import { expect, test } from 'vitest'
import { batch, itemOf } from '../e2e/support.ts'
import type { Reply, Request } from '../model/types.ts'
import { call, lead, never, promptsOf, roleOf, taskOf, together, toolResultsOf } from '../rig/scripts.ts'
import type { Session } from '../rig/session.ts'
import { click } from './browser.ts'
import { backToLead, FAILURE, type Gui, soon } from './gui.ts'
import { openFlow, send, spawn, team } from './team.ts'

/** In DSH's own composer, and until the host has it. */
async function type(page: Page, text: string) {
  await page.locator('[data-composer-seat]').locator('textarea:enabled, [contenteditable=true]').fill(text)
  await Promise.all([page.waitForResponse(/subagent.*prompt/i), page.keyboard.press('Enter')])
}
const pressStop = (page: Page) => click(page.locator('[data-composer-seat]').getByRole('button', { name: /^Stop/ }))
const focused = (page: Page) => () => page.evaluate(() => document.activeElement?.getAttribute('aria-label'))

export function talkTests(gui: Gui) {
  const { dsh } = gui
  const lastSeen = (session: Session) => toolResultsOf(gui.lastRequest(session)).at(-1)
  const lastResult = (session: Session) => JSON.parse(lastSeen(session) ?? '{}')

  test('what the user writes to a role, in the tab or in its session, is a message of the team', async () => {
    const report = Promise.withResolvers<Reply>()
    const requests: Request[] = []
    const { session, tell } = await team(gui, (request) => {
      requests.push(request)
      const text = taskOf(request).match(/>(.*)<\/swarm_message/)?.[1]
      return text === 'Report' ? report.promise : text === 'Hang' ? never() : `Sure: ${text}`
    })
    await tell(spawn('ann'), send('ann', 'Report'))
    const { page } = await gui.show(session)
    const flow = await openFlow(page)
    await soon(flow.text).toContain('Asking the model')
    await soon(() => requests.length).toBe(1)
    const own = (await gui.show(session)).page
    await (await openFlow(own)).press(/^ann/)
    await own.locator('.swarm-team').waitFor({ state: 'detached' })

    await type(own, 'Meanwhile')
    await soon(flow.lines).toContain('Human → annQueuedMeanwhile')
    await soon(() => own.locator('.swarm-inbox').allInnerTexts()).toEqual([
      expect.stringMatching(/Meanwhile.*ann reads this/),
    ])
    report.resolve('The report')
    await session.turnEnd()
    expect(lastResult(session).reply).toBe('The report')
    await soon(flow.lines).toContain('ann → HumanSure: Meanwhile')
    await soon(flow.roles).toBe('idle')

    const leadRequest = gui.lastRequest(session)
    await type(own, 'At rest')
    await soon(flow.lines).toContain('ann → HumanSure: At rest')
    expect(requests).toHaveLength(3)
    expect([roleOf(requests[2]), requests[2].agentId]).toEqual(['ann', requests[0].agentId])
    expect(requests[2].tools).toContain('swarm_send_to')
    expect(gui.lastRequest(session)).toBe(leadRequest)

    await tell(send('ann', 'Hang'))
    await soon(() => requests.length).toBe(4)
    await type(own, 'Do this instead')
    await soon(flow.text).toContain('1 queued')
    await pressStop(own)
    await soon(() => lastResult(session).message).toContain('interrupted')
    await soon(async () => (await flow.lines()).slice(-2)).toEqual([
      'You stopped ann ',
      'ann → HumanSure: Do this instead',
    ])

    await flow.press('Message ann')
    await page.keyboard.type('Hang')
    await page.keyboard.press('Enter')
    await soon(() => requests.length).toBe(6)
    await soon(flow.text).toContain('ann reads this when its turn ends')
    await flow.root.getByLabel('Your message to ann').fill('2**10 vec![1] [a]: b')
    await flow.press('Send')
    await soon(flow.text).toContain('1 queued')
    await flow.press('Stop ann')
    await soon(flow.lines).toContain('ann → HumanSure: 2**10 vec![1] [a]: b')
    await soon(focused(page)).toBe('Stop ann')
    await flow.root.getByLabel('Your message to ann').press('Escape')
    await soon(focused(page)).toBe('Message ann')

    await flow.message('Sure: 2**10').click()
    await gui.context.grantPermissions(['clipboard-read', 'clipboard-write'])
    await flow.press('Copy the text')
    await soon(() => page.evaluate('navigator.clipboard.readText()')).toBe('Sure: 2**10 vec![1] [a]: b')
    await soon(flow.panel).toContain('Sure: 2**10 vec![1] [a]: b')
    await flow.press('Close')
    await soon(focused(page)).toBe('Messages')
    const [download] = await Promise.all([page.waitForEvent('download'), flow.press('Export as Markdown')])
    expect(readFileSync(await download.path(), 'utf8')).toContain('> ```\n> Sure: 2**10 vec![1] [a]: b\n> ```')
  })

  test("what the user writes in a worker's session steers it, its reply is not its answer, and Stop there aborts it", async () => {
    const held = {
      late: Promise.withResolvers<Reply>(),
      early: Promise.withResolvers<Reply>(),
      stopped: Promise.withResolvers<Reply>(),
    }
    const agents = new Map<string, string>()
    dsh.model.script = lead([batch(Object.keys(held))], (request) => {
      if (request.step === 0) agents.set(request.agentId, itemOf(request)!)
      if (request.step === 0) return held[itemOf(request)!].promise
      const isSteered = promptsOf(request).join().includes('In French')
      return request.step === 1 ? 'Sure, noted.' : `Answer, steered: ${isSteered}`
    })
    const session = await gui.session()
    await session.send()
    await soon(() => agents.size).toBe(3)
    const { page, card } = await gui.show(session)
    for (const [index, reply] of ['The answer', call('glob', { pattern: '*.none' }), undefined].entries()) {
      await card.expand(index)
      await card.row(index).getByRole('button', { name: 'Open session' }).click()
      await card.root.waitFor({ state: 'detached' })
      await (reply ? type(page, 'In French') : pressStop(page))
      if (reply) Object.values(held)[index].resolve(reply)
      await backToLead(page)
    }
    await soon(card.states).toBe('completed completed aborted')
    await card.button('Retry stopped').waitFor()
    await session.turnEnd()
    expect(lastSeen(session)).toMatch(/The answer.*Answer, steered: true.*item="stopped"[^>]*outcome="aborted"/s)
    expect(lastSeen(session)).not.toContain('noted')
  })

  test('a team paused by its account or its budget, a failed speaker and a manual chat are explained in the language of the page', async () => {
    const costly = [{ ...call('glob', { pattern: '*.none' }), usage: { input: 2000, cached: 0, output: 1 } }]
    const { session, tell } = await team(gui, (request) => {
      if (request.model !== dsh.host.otherModel) return { status: 402, message: 'Insufficient Balance' }
      if (promptsOf(request).join().includes('Spend')) return costly.shift() ?? 'Spent'
      return roleOf(request) === 'bob' ? FAILURE : 'Paid for'
    })
    await tell(spawn('ann', 'bob'), send('ann', 'Work'))
    await session.turnEnd()
    const { page } = await gui.show(session)
    await soon(() => page.locator('.swarm-call[data-failed=true]').textContent()).toContain('See Conversation Flow')
    const english = await openFlow(page)
    await soon(english.text).toMatch(/Insufficient Balance.*Paused. Top up or switch model, then Resume/s)
    await soon(english.text).not.toMatch(/swarm_send_to|Working/)
    await english.root.getByLabel('Model').selectOption(`${dsh.host.provider}/${dsh.host.otherModel}`)
    await english.press('Resume')
    await soon(english.lines).toContain('ann → OrchestratorPaid for')
    await soon(focused(page)).toBe('Messages')
    await soon(english.text).not.toContain('Top up')
    await session.turnEnd()

    await gui.set({ budgetTokens: 1000 }, { budgetTokens: null })
    await tell(send('ann', 'Spend'))
    await soon(english.text).toMatch(/budget of 1000 tokens is spent.*Raise or clear the token budget in the settings/s)
    await session.turnEnd()
    await gui.shoot(page, 'team-budget')
    await dsh.updateSettings({ budgetTokens: null })
    await english.press('Resume')
    await soon(english.lines).toContain('ann → OrchestratorSpent')
    await soon(english.text).not.toContain('Raise or clear')
    await session.turnEnd()
    await gui.leave(page)

    await using chinese = await gui.newContext({ locale: 'zh-CN', viewport: { width: 1280, height: 800 } })
    const other = (await gui.show(session, chinese)).page
    const flow = await openFlow(other, '对话流')
    await soon(flow.text).toContain('已暂停')
    const choose = async (answer: object) => {
      const question = await dsh.nextQuestion()
      await question.answer([{ id: 'swarm', selected: [], ...answer }])
      return question.questions[0].options?.map(({ label }) => label)
    }
    await tell(
      call('swarm_start_chat', { topic: 'x', speakerSelection: 'manual' }),
      call('swarm_next_turn', { turns: 9 }),
    )
    const labels = await choose({ selected: ['bob'] })
    expect(labels).toEqual(['ann', 'bob', '结束群聊'])
    await choose({ custom: 'Keep it short' })
    await soon(flow.lines).toContainEqual(expect.stringMatching(/^bob 失败.*said no/))
    await choose({ selected: ['结束群聊'] })
    await session.turnEnd()
    expect(lastResult(session)).toMatchObject({ endReason: 'user', userWrote: ['Keep it short'] })
    await soon(flow.lines).toContainEqual(expect.stringContaining('由你结束'))
  })

  test('keeps the place of a slow reader, marks a hidden question, and cancels one that a crash cut off', async () => {
    const { session, tell } = await team(gui, () => 'Read')
    const notes = (from: number) =>
      together(
        ...Array.from({ length: 20 }, (_, n) => call('swarm_send_to', { to: 'ann', content: `Note ${from + n}.` })),
      )
    await tell(spawn('ann'), notes(0), send('ann', 'Last'))
    const { page } = await gui.show(session)
    const flow = await openFlow(page)
    const lanes = flow.root.locator('.swarm-lanes')
    await soon(flow.lines).toContainEqual(expect.stringContaining('Last'))
    await soon(flow.text).toContain('Idle')
    await lanes.evaluate((it) => it.scrollTo({ top: 0 }))
    await flow.message('Note 0.').click()

    await flow.press('Message ann')
    await page.keyboard.type('Half a')

    // Another window really takes the focus, and this one's connection is slow.
    const devtools = await gui.context.newCDPSession(page)
    await devtools.send('Network.enable')
    const link = { offline: false, latency: 300, downloadThroughput: 20_000, uploadThroughput: -1 }
    await devtools.send('Network.emulateNetworkConditions', link)
    await devtools.send('Emulation.setFocusEmulationEnabled', { enabled: false })
    await using front = await gui.context.newPage()
    await front.bringToFront()
    await soon(() => page.evaluate('document.hasFocus()')).toBe(false)
    const second = (tool: string, more: object) => call(tool, { swarmId: 'second', ...more })
    await tell(notes(20), second('swarm_spawn', { roleName: 'bob' }), second('swarm_ask_user', { question: 'Which?' }))
    await dsh.nextQuestion()
    await soon(() => flow.root.getByRole('navigation').innerText()).toMatch(/second\s+Needs an answer\s+default/)
    await soon(async () => Number((await flow.text()).match(/Messages (\d+)/)?.[1])).toBeGreaterThan(42)
    expect([await flow.panel(), await lanes.evaluate((it) => it.scrollTop)]).toEqual([
      expect.stringContaining('Note 0.'),
      0,
    ])
    await page.bringToFront()
    await page.keyboard.type(' thought')
    expect(await flow.root.getByLabel('Your message to ann').inputValue()).toBe('Half a thought')
    await page.close()

    await dsh.restart()
    const after = await openFlow((await gui.show(session)).page)
    await soon(after.lines).toContain('Orchestrator → HumanCancelledWhich?')
    await soon(after.text).not.toContain('Needs an answer')
    await after.press('Message bob')
    await after.root.getByLabel('Your message to bob').fill('Still there?')
    await after.press('Send')
    await soon(after.lines).toContain('bob → HumanRead')
    await soon(after.lines).toContain('Orchestrator → HumanCancelledWhich?')
  })
}
