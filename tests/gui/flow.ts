import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { batch } from '../e2e/support.ts'
import type { Reply } from '../model/types.ts'
import { call, roleOf, steps, together } from '../rig/scripts.ts'
import { FAILURE, type Gui, openStreams, soon, streamsOf } from './gui.ts'
import { openFlow, send, spawn, team } from './team.ts'

const LONG = `# Report\n\n<b>bold</b> ![x](/pixel.png)\n\n${'word '.repeat(200)}THE END`

export function flowTests(gui: Gui) {
  const { dsh } = gui

  test('follows a team of two from nothing to its end, with inspector, filters, keys and export', async () => {
    const held = Promise.withResolvers<Reply>()
    const scripts = {
      ann: steps([() => held.promise, LONG, 'Ann in the group']),
      bob: steps(['Bob aside', 'Bob in the group']),
    }
    const { session, tell } = await team(gui, (request) => scripts[roleOf(request)!](request))
    await session.prompt()
    const { page } = await gui.show(session)
    const heavy: string[] = []
    page.on('request', (request) => /core\.wasm|pixel/.test(request.url()) && heavy.push(request.url()))
    const flow = await openFlow(page)
    await soon(flow.text).toContain('No swarm in this session yet.')
    expect(await page.locator('.swarm-badge').count()).toBe(0)

    const notes = [
      call('swarm_set_context', { key: 'branch', value: 'main' }),
      call('swarm_memory_write', { text: 'Be brief' }),
    ]
    await tell(together(spawn('ann', 'bob'), call('swarm_set_topology', { mode: 'peer' }), ...notes))
    await session.turnEnd()
    await soon(flow.text).toMatch(/Idle.*Roles: 2.*Peer to peer.*UTC[+−]\d.*No messages yet/s)
    await page.getByText('Swarms: 1').waitFor()

    await tell(
      send('ann', 'Begin'),
      together(call('swarm_start_chat', { topic: 'Wrap up', maxTurns: 9 }), call('swarm_next_turn', { turns: 2 })),
      call('swarm_ask_user', { question: 'Ship it?', options: [{ label: 'Yes' }] }),
    )
    await soon(flow.roles).toBe('active idle')
    await soon(() => openStreams(page)).toBe(1)
    held.resolve(call('swarm_send_to', { to: 'bob', content: 'Psst' }))
    await soon(flow.routes).toBe('parent peer parent parent group group human')
    await soon(() => openStreams(page)).toBe(0)
    await soon(flow.marks).toMatch(/checkpoint.*chat_started/)
    const line = (route: string) =>
      flow.root
        .locator(`[data-route=${route}] .swarm-arrow`)
        .first()
        .evaluate((it) => getComputedStyle(it).borderTopStyle)
    expect([await line('parent'), await line('peer')]).toEqual(['solid', 'dashed'])
    const left = async (part) => Math.round((await part.boundingBox()).x)
    expect(await left(flow.message('Psst'))).toBe(await left(flow.root.getByRole('button', { name: /^ann/ })))

    await page.locator('[data-composer-seat]').getByText('Ship it?').first().waitFor()
    await flow.message('Ship it?').click()
    await soon(() => page.locator('[data-composer-seat] :focus').count()).toBe(1)
    await (await dsh.nextQuestion()).answer([{ id: 'swarm', selected: ['Yes'] }])
    await soon(flow.panel).toMatch(/Status\s+Answered.*Answer\s+Yes/s)

    await flow.message('Report').click()
    await soon(flow.panel).toMatch(/From\s+ann\s+To\s+Orchestrator\s+Route\s+Parent.*Delivered.*\d+ out.*THE END/s)
    expect(await flow.root.locator('img, b:text-is("bold")').count()).toBe(0)
    await gui.context.grantPermissions(['clipboard-read', 'clipboard-write'])
    await flow.press('Copy ID')
    await soon(() => page.evaluate('navigator.clipboard.readText()')).toMatch(/^msg-[34]$/)
    for (const key of ['ArrowUp', 'Escape']) await flow.root.getByRole('searchbox').press(key)
    await soon(flow.panel).toContain('THE END')
    await flow.message('Begin').click()
    await page.keyboard.press('ArrowDown')
    await soon(flow.panel).toMatch(/Peer ↔ peer.*Psst/s)
    await page.keyboard.press('ArrowUp')
    await soon(flow.panel).toContain('Begin')
    await page.keyboard.press('Escape')
    await soon(flow.panel).toBe('')
    await flow.press('Context and memory')
    await soon(flow.panel).toMatch(/branch\s+main.*mem-1.*Be brief/s)

    const exported = async (format: string) => {
      const [download] = await Promise.all([page.waitForEvent('download'), flow.press(`Export as ${format}`)])
      return readFileSync(await download.path(), 'utf8')
    }
    expect(await exported('Markdown')).toMatch(
      new RegExp(`## ann → bob\n\nmsg-2, ${new Date().toISOString().slice(0, 10)}.*> Psst.*THE END`, 's'),
    )
    expect(JSON.parse(await exported('JSON')).events.map(({ text }) => text)).toContain(LONG)
    await flow.root.getByLabel('Filter by role').selectOption('bob')
    await soon(flow.routes).toBe('peer parent group')
    await flow.root.getByLabel('Filter by route').selectOption('group')
    await soon(flow.text).toMatch(/Messages 1 \/ 7\s+First [\d:]{8}\s+Last [\d:]{8}\s+Duration 0s\s+Live/)
    await flow.root.getByRole('searchbox').fill('the end')
    await soon(flow.text).toContain('No message matches.')
    for (const by of ['role', 'route']) await flow.root.getByLabel(`Filter by ${by}`).selectOption('')
    await soon(flow.routes).toBe('parent')

    await tell(call('swarm_terminate'), send('nobody', 'Hello'))
    await soon(flow.text).toContain('This team was terminated')
    await soon(flow.roles).toBe('completed completed')
    expect(heavy).toHaveLength(1)
    await page.getByRole('tab', { name: 'Chat' }).click()
    const lines = () => page.locator('.swarm-call').allTextContents()
    await soon(lines).toEqual(
      expect.arrayContaining(['Spawn ann', 'Ask the userShip it?↩ Yes', 'Advance the chatann, bob']),
    )
    await soon(() => page.locator('.swarm-call[data-failed=true]').count()).toBe(1)
  })

  test('shows twelve roles and a batch after a restart, brings the team back, and fits a phone', async () => {
    const names = Array.from({ length: 12 }, (_, index) => `r${index}`)
    const { session, tell } = await team(gui, (request) =>
      roleOf(request) === 'r1' ? FAILURE : `Hello from ${roleOf(request)}`,
    )
    await tell(batch(2), spawn(...names), together(...names.map((name) => send(name, 'Speak'))))
    await session.turnEnd()
    await dsh.restart()

    await using phone = await gui.newContext({
      locale: 'zh-CN',
      colorScheme: 'dark',
      viewport: { width: 390, height: 844 },
      timezoneId: 'Asia/Kolkata',
    })
    const small = (await gui.show(session, phone)).page
    const narrow = await openFlow(small, '对话流')
    await soon(narrow.text).toMatch(/已保存.*12 个角色.*UTC\+5:30.*编排者.*消息 23 \/ 23/s)
    const right = (parts: Element[]) => Math.max(...parts.map((part) => part.getBoundingClientRect().right))
    expect(
      await narrow.root.locator('.swarm-team, .swarm-actions > *, .swarm-foot > *').evaluateAll(right),
    ).toBeLessThanOrEqual(390)
    expect(
      await narrow.root
        .locator('.swarm-team')
        .evaluate((it) => Number(getComputedStyle(it).backgroundColor.match(/\d+/)![0])),
    ).toBeLessThan(60)
    expect(await small.locator('.swarm-badge').isVisible()).toBe(false)
    await small.close()

    const { page } = await gui.show(session)
    await page.getByText('Swarms: 2').waitFor()
    const flow = await openFlow(page)
    await soon(flow.roles).toBe(`idle error${' idle'.repeat(10)}`)
    expect(await streamsOf(page)).toEqual([])
    const follows = flow.root.getByRole('checkbox', { name: 'Auto-scroll' })
    await soon(() => flow.root.locator('.swarm-lanes').evaluate((it) => it.scrollTop)).toBeGreaterThan(0)
    await soon(() => follows.isChecked()).toBe(true)
    await flow.root.locator('.swarm-lanes').evaluate((it) => it.scrollTo({ top: 0 }))
    await soon(() => follows.isChecked()).toBe(false)
    await flow.press('A test')
    await soon(() => flow.root.getByRole('img', { name: /^worked/ }).count()).toBe(2)
    await flow.press('default')
    await flow.press(/^r11/)
    await page.getByText('Hello from r11').and(page.locator(':not(.swarm *)')).first().waitFor({ state: 'attached' })
    await gui.leave(page)

    const again = await openFlow((await gui.show(session)).page)
    await soon(again.marks).toContain('resume')
    await soon(again.text).toMatch(/Idle.*Live/s)
  })

  test('says why the tab cannot be shown', async () => {
    const { session } = await team(gui, () => '')
    await session.prompt()
    await gui.context.route(/swarm-list/, (route) => route.fulfill({ status: 500, body: 'No disk' }))
    const flow = await openFlow((await gui.show(session)).page)
    await soon(flow.text).toContain('unavailable: No disk')
    await gui.context.unrouteAll()
    await soon(flow.text).toContain('No swarm')
  })
}
