import { expect, onTestFinished, test } from 'vitest'
import { call } from '../rig/index.ts'
import { GIVING_UP, type Gui, openStreams, soon } from './gui.ts'

const MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'

export function cardTests(gui: Gui) {
  test('follows a run, with its causes, answers, filters, timeline and workers', async () => {
    const { page, card, workers, session } = await gui.watch(['alpha', MARKUP, 'gamma'], { description: MARKUP })
    const images: string[] = []
    page.on('request', (request) => request.url().includes('pixel') && images.push(request.url()))
    await soon(card.states).toBe('running running running')
    await soon(card.text).toContain('Asking the model')
    workers.reply('alpha', call('bash', { command: 'until rm go; do sleep 0.1; done', description: 'Wait' }))
    await soon(() => card.row(0).innerText()).toContain('bash until rm go')
    gui.dsh.write({ go: '' })

    workers.reply('gamma', GIVING_UP)
    await soon(() => card.row(2).innerText()).toContain('The scripted worker said no')
    const pixel = new URL('/pixel.png', gui.dsh.url)
    const text = `# Title\n\n${MARKUP}\n\n![x](${pixel})\n\n\`\`\`rust\nvec![1]\n\`\`\`\n\n${'word '.repeat(200)}THE END`
    workers.reply(MARKUP, { text, usage: { input: 250, cached: 750, output: 10 } })
    await soon(card.states).toBe('running completed failed')
    await soon(card.text).toMatch(
      /Running.*1 of 3 completed.*Remaining\s+≈ \d+s\s+Tokens\s+[\d.]+K\s+Cache hits\s+\d+%/s,
    )
    await soon(() => card.row(1).innerText()).toMatch(new RegExp(`\\ds\\s+1K tok.*${gui.dsh.host.defaultModel}`, 's'))

    await card.expand(1)
    await card.root.getByRole('heading', { name: 'Title' }).waitFor()
    await soon(() => card.row(1).innerText()).toMatch(/vec!\[1\].*THE END/s)
    await soon(() => card.row(1).locator('.swarm-item').innerText()).toBe(MARKUP)
    await soon(() => card.root.locator('img, b:text-is("bold")').count()).toBe(0)
    expect([images, await page.evaluate('window.ran')]).toEqual([[], undefined])

    await card.root.getByRole('searchbox').fill('ALPH')
    await soon(card.states).toBe('running')
    await card.root.getByRole('searchbox').fill('')
    await card.press('Failed 1')
    await soon(card.states).toBe('failed')
    await page.getByRole('tab', { name: 'Trajectory' }).click()
    await soon(() => openStreams(page)).toBe(0)
    workers.reply('alpha')
    await session.turnEnd()
    await page.getByRole('tab', { name: 'Chat' }).click()
    await soon(card.status).toBe('incomplete')
    await soon(() => card.root.isVisible()).toBe(true)
    await soon(card.states).toBe('failed')
    await card.press('Failed 1')

    await card.press('Timeline')
    await soon(() => card.root.getByRole('img', { name: /^worked \d+s, waited \d+s$/ }).count()).toBe(3)
    await card.press('Open session')
    await page.getByRole('heading', { name: 'Title' }).and(page.locator(':not(.swarm *)')).waitFor()
  })

  test('shows a large run as a grid and a short list, with the limit that holds it', async () => {
    gui.dsh.model.limits = { outage: 429, retryAfter: 20 }
    await gui.dsh.updateSettings({ maxConcurrent: 3 })
    onTestFinished(async () => void (await gui.dsh.updateSettings({ maxConcurrent: 128 })))
    const { page, card } = await gui.watch(1000, { model: gui.dsh.host.otherModel })
    await soon(card.text).toMatch(/The provider asked for a wait of \d+s/)
    await soon(card.states).toMatch(/waiting.* queued/)
    await soon(card.text).toContain('Waiting for the provider')
    await soon(() => card.root.locator('.swarm-row').count()).toBeLessThan(20)
    await soon(() => card.root.getByRole('progressbar').getAttribute('aria-valuetext')).toContain('Queued 997')

    await card.row(0).locator('.swarm-line').press('End')
    await soon(() => page.locator(':focus').innerText()).toContain('item-999')
    await page.keyboard.press('ArrowUp')
    await page.keyboard.press('Enter')
    await soon(() => card.row(998).innerText()).toContain('No answer yet.')
    await card.root.locator('.swarm-grid svg').click({ position: { x: 3, y: 3 } })
    await card.row(0).getByRole('button', { expanded: true }).waitFor()
    await card.press('Cancel the run')
    await soon(card.status).toBe('cancelled')
  })

  test('speaks Chinese, follows the dark theme, fits 390 px and holds still on request', async () => {
    const { session, workers } = await gui.start(['一个很长的名字'.repeat(9), 'b'])
    workers.reply('b', { text: 'Half', finish: 'max-tokens' })
    await using context = await gui.newContext({
      locale: 'zh-CN',
      reducedMotion: 'no-preference',
      viewport: { width: 390, height: 844 },
    })
    const { page, card } = await gui.show(session, context)
    await soon(card.text).toMatch(/运行中.*已完成 0 \/ 2.*回答达到输出 Token 上限/s)
    const sticksOut = (root: HTMLElement) =>
      [...root.querySelectorAll('button, input, a, dd, p')].filter(
        (part) => part.getBoundingClientRect().right > Math.min(390, root.getBoundingClientRect().right),
      ).length
    await soon(() => card.root.evaluate(sticksOut)).toBe(0)
    const spoken = await card.root.ariaSnapshot()
    expect(spoken).toMatch(/status: 运行中.*progressbar.*重试 b/s)
    expect(spoken).not.toMatch(/- (button|link|searchbox)( \[|:|$)/m)

    const red = () => card.root.evaluate((root) => Number(getComputedStyle(root).backgroundColor.match(/\d+/)![0]))
    const moving = () => card.root.evaluate((root) => root.getAnimations({ subtree: true }).length)
    expect(await red()).toBeGreaterThan(200)
    expect(await moving()).toBeGreaterThan(0)
    await page.emulateMedia({ colorScheme: 'dark', reducedMotion: 'reduce' })
    await soon(red).toBeLessThan(60)
    await soon(moving).toBe(0)

    await session.cancel()
    await session.turnEnd()
    await session.command('/swarm on')
    await session.command('/swarm')
    await soon(() => page.locator('.swarm-command').allInnerTexts()).toEqual([
      expect.stringContaining('本会话已开启蜂群模式'),
      expect.stringMatching(/蜂群模式已开启.*run-\w+ +已停止/s),
    ])
  })
}
