import { test } from 'vitest'
import { batch, itemOf } from '../e2e/support.ts'
import { lead, taskOf } from '../rig/index.ts'
import { backToLead, type Gui, soon } from './gui.ts'

const FIELDS = ['file', 'price', 'score', ...Array.from({ length: 9 }, (_, at) => `a_rather_long_name_${at}`)]

export function readingTests(gui: Gui) {
  const { dsh } = gui

  test('a table of twelve fields is searched whole, sorted, and read stage by stage at full size', async () => {
    const output_schema = { type: 'object', properties: Object.fromEntries(FIELDS.map((name) => [name, {}])) }
    const stages = [{ prompt_template: 'Judge {{item}}: {{result}}', output_schema }]
    dsh.model.script = lead([batch(60, { subagent_type: 'plain', then: stages })], (request) => {
      const index = Number(taskOf(request).match(/item-(\d+)/)![1])
      if (itemOf(request))
        return `# Draft\n\n${'word '.repeat(300)}${index === 41 ? 'Needle' : ''}\n\n\`vec![1]\` a[0]:`
      const fields = Object.fromEntries(FIELDS.map((name) => [name, 'some text']))
      return JSON.stringify({ ...fields, file: 'pkg/__init__.py', price: '$5 to $10', score: (index * 7) % 60 })
    })
    const session = await gui.session()
    await session.prompt()
    const { page, card } = await gui.show(session)
    await page.setViewportSize({ width: 1280, height: 800 })
    await card.root.getByRole('searchbox').fill('needle')
    await soon(card.states).toBe('completed')
    await card.expand(41)
    await soon(() => card.row(41).innerText()).toMatch(
      /Stage 1\/2.*Needle\s+vec!\[1\].*Stage 2\/2\s+file\s+pkg\/__init__\.py\s+price\s+\$5 to \$10/s,
    )
    await gui.shoot(page, 'stages')
    await card.press('Read at full size')
    await page.getByRole('dialog', { name: 'item-41' }).getByText('Needle').waitFor()
    await gui.shoot(page, 'reading')
    await page.keyboard.press('Escape')
    await soon(card.focus).toBe('Read at full size')

    await card.root.getByRole('searchbox').fill('')
    await card.press('Full size')
    await card.press('score')
    await card.press('score ↑')
    await soon(() => card.root.locator('.swarm-item').first().innerText()).toBe('item-17')
    await soon(async () => (await card.root.locator('.swarm-list').boundingBox())?.height).toBeGreaterThan(550)
    const cut = (headers: HTMLElement[]) => headers.filter((it) => it.scrollWidth > it.clientWidth).length
    await soon(() => card.root.locator('.swarm-columns button').evaluateAll(cut)).toBe(0)
    await gui.shoot(page, 'full')
    await card.press('Close')
    await soon(card.focus).toBe('Full size')
  })

  test("the list keeps its place over a visit to a worker's session, and a branch keeps the card", async () => {
    const { page, card, workers, session } = await gui.watch(14)
    await page.setViewportSize({ width: 1280, height: 800 })
    for (let at = 0; at < 14; at++) workers.reply(`item-${at}`)
    await session.turnEnd()
    await soon(card.status).toBe('completed')
    await card.root.getByRole('searchbox').fill('done')
    await card.row(0).locator('.swarm-line').press('End')
    await card.expand(13)
    await card.press('Open session')
    await soon(() => page.locator('.swarm-card').count()).toBe(0)
    await backToLead(page)
    await soon(() => card.root.getByRole('searchbox').inputValue()).toBe('done')
    await card.row(13).locator('.swarm-expansion').waitFor()
    await soon(() => card.row(0).count()).toBe(0)

    const { sessionId } = await dsh.api.session('fork', { sessionId: session.id })
    await gui.leave(page)
    const { card: branch } = await gui.show({ id: sessionId })
    await soon(branch.status).toBe('completed')
    await branch.expand(1)
    await branch.root.locator('.swarm-answer').getByText('Done item-1').waitFor()
  })
}
