import { execSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { answer, batch, commitWorkspace, itemOf } from '../e2e/support.ts'
import { call, lead } from '../rig/scripts.ts'
import { type Gui, soon } from './gui.ts'

export function editTests(gui: Gui) {
  const { dsh } = gui
  const path = (name: string) => join(dsh.workspace, name)

  test("shows each row's check and diff, and undoes and applies it", async () => {
    const commands = { good: 'echo "<b>new</b>" >> kept.txt && echo 1 > yarn.lock', bad: 'echo 1 > bad.txt' }
    writeFileSync(path('kept.txt'), 'old\n')
    commitWorkspace(dsh)
    onTestFinished(() => void execSync('rm -rf .git kept.txt bad.txt yarn.lock', { cwd: dsh.workspace }))
    const items = ['good', 'bad', { item: 'later', after: ['bad'] }]
    dsh.model.script = lead([batch(items, { check: 'test ! -e bad.txt' })], (request) =>
      request.step ? answer(request) : call('bash', { command: commands[itemOf(request)], description: 'Edit' }),
    )
    const session = await gui.session()
    await session.prompt()
    const { card } = await gui.show(session)
    await soon(() => card.row(0).innerText()).toMatch(/Applied.*Check passed.*Install again/s)
    await soon(() => card.row(2).innerText()).toContain('it needs “bad”')
    await card.expand(0)
    await soon(() => card.row(0).locator('[data-kind="added"]').allInnerTexts()).toEqual(['+<b>new</b>', '+1'])
    await gui.shoot(card.root.page(), 'edits')
    await card.press('Undo')
    await soon(() => card.row(0).locator('[data-edits]').innerText()).toBe('Undone')
    await soon(() => card.row(0).innerText()).toContain('What was removed is saved in')
    expect(readFileSync(path('kept.txt'), 'utf8')).toBe('old\n')
    await card.expand(0)
    await card.expand(1)
    await card.button('Apply').waitFor()
    await gui.shoot(card.root.page(), 'apply')
    await card.press('Apply')
    await soon(card.text).toContain('The change is in your files.')
    expect(existsSync(path('bad.txt'))).toBe(true)
    await card.press('Undo all')
    await soon(card.text).toContain('What was removed is saved in')
    expect(existsSync(path('bad.txt'))).toBe(false)
  })
}
