import type { Page } from 'playwright-core'
import { expect, test } from 'vitest'
import { batch } from '../e2e/support.ts'
import { call, lead, workerLog } from '../rig/index.ts'
import { click } from './browser.ts'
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
      await click(form.getByRole('button', { name: 'Save' }))
      await form.getByText('Saved.').waitFor()
    }
    return { form, save }
  }

  test('a new session shows a reply, and the menu, the question and refusals are in Chinese', async () => {
    await gui.set({ confirmAbove: 1 }, { confirmAbove: 1000 })
    const session = await gui.session()
    await using context = await gui.newContext({ locale: 'zh-CN' })
    const told = context.waitForEvent('response', (response) => response.url().includes('swarm-language'))
    const { page, card } = await gui.show(session, context)
    await told
    await session.command('/swarm')
    await soon(() => page.locator('.swarm-command').innerText()).toContain('蜂群模式已关闭')
    expect(
      dsh.model.log.filter(({ request }) => request.agentId === session.id).map(({ request }) => request.messages),
    ).toEqual([])
    await gui.shoot(page, 'blank')

    dsh.model.script = lead([batch(2)])
    await session.send()
    const { questions, answer } = await dsh.nextQuestion()
    expect(questions[0].options?.map(({ label }) => label)).toEqual(['开始', '先试运行样本', '不开始'])
    await page.getByText('要为“A test”启动 2 个子智能体吗').first().waitFor()
    await answer([{ id: questions[0].id, selected: [], custom: 'Yes, please!' }])
    await soon(card.status).toBe('completed')
    await session.turnEnd()

    const job = 'description: Sort\nprompt_template: Sort {{id}}\nitems_file: ragged.csv\n'
    dsh.write({ 'sort.yaml': job, 'ragged.csv': 'id,text\n1,a\n2,b,c\n' })
    await session.command('/swarm run sort.yaml')
    await soon(card.text).toMatch(/未启动\s+无法读取 ragged.csv。第 3 行有 3 个字段，而表头有 2 个。[^。]*。\s*$/)
    await page.getByText('sort.yaml 第 3 行有误：无法读取 ragged.csv。第 3 行').waitFor()
    const composer = page.locator('[data-composer-seat]').locator('textarea:enabled, [contenteditable=true]')
    await composer.pressSequentially('/sw')
    await page.getByText('用并行的子智能体执行任务或作业文件').waitFor()
    await gui.shoot(page, 'refused')
  })

  test('the settings card maps a model, renames the tool, and switches the plugin off and on', async () => {
    const session = await gui.session()
    const { form, save } = await openForm((await gui.show(session)).page)
    const refuses = async (words: string) => {
      await form.getByRole('button', { name: 'Save' }).click()
      await soon(() => form.getByRole('alert').innerText()).toContain(words)
      await form.getByRole('button', { name: 'Discard' }).click()
    }
    const addMapping = async (type: string) => {
      await form.getByRole('button', { name: 'Add a mapping' }).click()
      await form.getByRole('textbox', { name: 'Worker type' }).last().fill(type)
    }
    await form.getByLabel('Workers at once').fill('0')
    await refuses('Workers at once must be a whole number from 1 to 10,000.')
    await form.getByLabel('Tool name').fill('bash')
    await refuses('Another tool is already called bash.')
    for (const type of ['explore', 'Explore ']) await addMapping(type)
    await refuses('Two mappings have the worker type explore.')

    await form.getByLabel('Token budget').fill('50k')
    await save()
    await soon(() => form.getByLabel('Token budget').inputValue()).toBe('50000')
    // The patch file sets the last two.
    for (const label of ['Token budget', 'Ask first above', 'Agents per run']) await form.getByLabel(label).fill('')
    await save()
    await soon(() => form.getByLabel('Token budget').inputValue()).toBe('')
    await soon(() => form.getByLabel('Ask first above').inputValue()).toBe('128')
    await soon(() => form.getByLabel('Agents per run').inputValue()).toBe('')

    await form.getByLabel('Tool name').fill('agent_swarm')
    await addMapping('reviewer ')
    const choice = JSON.stringify({ provider: dsh.host.provider, model: dsh.host.otherModel })
    await form.getByRole('combobox', { name: 'Model', exact: true }).selectOption(choice)
    await save()
    await gui.shoot(form.page(), 'settings')

    const { arguments: args } = batch(2, { subagent_type: 'reviewer' }).toolCalls![0]
    dsh.model.script = lead([call('agent_swarm', args), 'All done.'])
    await session.prompt()
    expect(workerLog(dsh.model).at(-1)!.request.model).toBe(dsh.host.otherModel)
    const { page, card } = await gui.show(session)
    await soon(card.status).toBe('completed')

    await form.page().bringToFront()
    await form.getByLabel('Enabled').uncheck()
    await save()
    await soon(() => page.locator('.swarm-card').count()).toBe(0)
    await page.bringToFront()
    await page.reload()
    await page.getByText('All done.').waitFor()
    expect(await page.locator('.swarm').count()).toBe(0)
    await form.page().bringToFront()
    await form.getByLabel('Enabled').check()
    await form.getByLabel('Tool name').fill('')
    await save()
    await soon(card.status).toBe('completed')
  })
}
