import type { Page } from 'playwright-core'
import { expect, test } from 'vitest'
import { batch } from '../e2e/support.ts'
import { call, lead, workerLog } from '../rig/index.ts'
import { type Gui, soon } from './gui.ts'

export function settingsTests(gui: Gui) {
  const { dsh } = gui

  async function openForm(page: Page) {
    const steps = dsh.host.name.startsWith('0.1')
      ? ['Settings', 'Plugins', /^Swarm/]
      : ['Plugins', 'View dsh-swarm-wasm']
    for (const name of steps) await page.getByRole('button', { name }).click()
    const form = page.getByRole('form', { name: 'Swarm' })
    const save = async () => {
      await form.getByRole('button', { name: 'Save' }).click()
      await form.getByText('Saved.').waitFor()
    }
    return { form, save }
  }

  test('the settings card maps a model, renames the tool, and switches the plugin off and on', async () => {
    const session = await gui.session()
    const { form, save } = await openForm((await gui.show(session)).page)
    await form.getByLabel('Workers at once').fill('0')
    await form.getByRole('button', { name: 'Save' }).click()
    await soon(() => form.getByRole('alert').innerText()).toContain('maxConcurrent: expected a whole number from 1')
    await form.getByRole('button', { name: 'Discard' }).click()

    await form.getByLabel('Tool name').fill('agent_swarm')
    await form.getByLabel('Model mapping').check()
    await form.getByRole('button', { name: 'Add a mapping' }).click()
    await form.getByRole('textbox', { name: 'Worker type' }).fill('reviewer')
    const choice = JSON.stringify({ provider: dsh.host.provider, model: dsh.host.otherModel })
    await form.getByRole('combobox', { name: 'Model', exact: true }).selectOption(choice)
    await save()

    const { arguments: args } = batch(2, { subagent_type: 'reviewer' }).toolCalls![0]
    dsh.model.script = lead([call('agent_swarm', args), 'All done.'])
    await session.prompt()
    expect(workerLog(dsh.model).at(-1)!.request.model).toBe(dsh.host.otherModel)
    const { page, card } = await gui.show(session)
    await soon(card.status).toBe('completed')

    await form.getByLabel('Enabled').uncheck()
    await save()
    await soon(() => page.locator('.swarm-card').count()).toBe(0)
    await page.reload()
    await page.getByText('All done.').waitFor()
    expect(await page.locator('.swarm').count()).toBe(0)
    await form.getByLabel('Enabled').check()
    await save()
    await soon(card.status).toBe('completed')
  })
}
