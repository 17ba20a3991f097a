import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { answer, batch, itemOf } from '../e2e/support.ts'
import type { Reply, Script } from '../model/types.ts'
import { lead, never, promptsOf } from '../rig/index.ts'
import { GIVING_UP, type Gui, soon } from './gui.ts'

export function stopTests(gui: Gui) {
  const { dsh } = gui

  async function watch(items: number | string[], more: object, worker: Script) {
    dsh.model.script = lead([batch(items, more)], worker)
    const session = await gui.session()
    await session.send()
    return { session, ...(await gui.show(session)) }
  }

  test('an empty account pauses the run, which goes on with another model and in every window', async () => {
    const { otherModel, provider } = dsh.host
    const { page, card, session } = await watch(3, {}, (request) =>
      request.model === otherModel ? answer(request) : { status: 402, message: 'Insufficient Balance' },
    )
    await soon(card.text).toMatch(/Paused.*Insufficient Balance.*Top up or switch model, then Resume.*run: 3/s)
    await soon(card.states).toBe('queued queued queued')
    await gui.shoot(page, 'account')
    await session.turnEnd()

    const [other, stale] = [await gui.show(session), await gui.show(session)]
    for (const { card } of [other, stale]) await soon(card.status).toBe('paused')
    await stale.page.route(/swarm-stamp/, (route) => route.abort())
    await card.root.getByRole('combobox', { name: 'Model' }).selectOption(`${provider}/${otherModel}`)
    await card.press('Resume')
    for (const window of [other.card, card]) await soon(window.status).toBe('completed')
    await soon(card.focus).toBe('A test')
    await session.turnEnd()

    await stale.card.press('Resume')
    await soon(stale.card.status).toBe('completed')
    await session.prompt('Anything else?')
    const heard = promptsOf(gui.lastRequest(session))
    expect(heard.filter((text) => text.includes('from its card'))).toHaveLength(1)
  })

  test('a dead route, a long wait, an outage and answers that fail alike each have a cause, a next step and Resume', async () => {
    await gui.set({ maxConcurrent: 8 }, { maxConcurrent: 128 })
    const pauses: [Reply, RegExp][] = [
      [
        { status: 404, message: 'No such model' },
        /turns every request away.*No such model.*Check the model and the key/s,
      ],
      [{ status: 429, message: 'Slow down', retryAfter: 3600 }, /asks to wait until \d.*Resume after that time/s],
      [{ status: 503, message: 'Down' }, /admitted nothing for too long.*Down.*Wait for the provider/s],
      [
        { text: 'Half', finish: 'max-tokens' },
        /first 20 tasks all failed in the same way.*cut off.*Ask the agent to mend the job/s,
      ],
    ]
    let at = 0
    const { page, card, session } = await watch(
      40,
      { subagent_type: 'plain' },
      (request) => pauses[at]?.[0] ?? answer(request),
    )
    for (const [, notice] of pauses) {
      await soon(() => card.root.locator('.swarm-stop').innerText()).toMatch(notice)
      await card.root.getByRole('combobox', { name: 'Model' }).waitFor()
      await session.turnEnd()
      const status = (await session.command('/swarm'))?.text ?? ''
      expect(status).toContain(await card.root.locator('.swarm-stop p > span').first().innerText())
      await gui.shoot(page, `pause-${at}`)
      at += 1
      // Any sooner, and the dead route would pass for an outage.
      if (at === 2) await gui.set({ outageTimeoutMs: 500 }, { outageTimeoutMs: 600_000 })
      if (at === 3) await dsh.updateSettings({ outageTimeoutMs: 600_000 })
      await card.press('Resume')
    }
    await soon(card.status).toBe('completed')
  })

  test("the notice of a provider's limit goes when the limit is lifted, while tasks still wait", async () => {
    await gui.set({ maxConcurrent: 8 }, { maxConcurrent: 128 })
    dsh.model.limits = { inFlight: 2 }
    const { card } = await watch(1000, { subagent_type: 'plain' }, (request) => ({
      text: answer(request),
      durationMs: 200,
    }))
    await soon(card.text).toContain('The provider allows')
    dsh.model.limits = {}
    await soon(card.text).not.toContain('The provider')
    expect(await card.text()).toMatch(/Running.*Queued\s+\d+/s)
  })

  test('a spent budget says what Resume will spend, and follows a change on the card or in the settings', async () => {
    await gui.set({ budgetTokens: 2000 }, { budgetTokens: null })
    const { page, card } = await watch(9, { subagent_type: 'plain' }, (request) => ({
      text: answer(request),
      usage: { input: 900, cached: 0, output: 100 },
    }))
    await soon(card.text).toMatch(
      /2K \/ 2K.*run: 7.*about 7K tokens.*at most 2K tokens, the token budget in the Swarm/s,
    )
    await dsh.updateSettings({ budgetTokens: null })
    await soon(card.text).toContain('Resume has no budget.')
    await card.root.getByLabel('Token budget for Resume').fill('3k')
    await soon(card.text).toContain('Resume spends at most 3K tokens.')
    await card.press('Resume')
    await soon(card.text).toMatch(/Paused.*Tokens\s+5K\s+Since Resume\s+3K \/ 3K/s)
    await gui.shoot(page, 'budget')
    await card.root.getByLabel('Token budget for Resume').fill('')
    await card.press('Resume')
    await soon(card.status).toBe('completed')
    await soon(card.text).not.toContain('Since Resume')
  })

  test('a sample shows its cost and what the rest will take, and Resume runs the rest for each element', async () => {
    const output_schema = { type: 'object', properties: { bugs: { type: 'array' } } }
    const stages = [{ prompt_template: 'Verify {{result}} of {{item}}', for_each: 'bugs' }]
    const job = { subagent_type: 'plain', sample: 2, output_schema, then: stages }
    const { page, card } = await watch(6, job, (request) => ({
      text: itemOf(request) ? '{"bugs":["leak","race"]}' : 'It is real.',
      usage: { input: 9000, cached: 0, output: 1000 },
    }))
    await soon(card.text).toMatch(/Paused.*Cost\s+≈ [\d.]+ USD.*The sample is done.*other 4 items/s)
    await gui.shoot(page, 'sample')
    await card.press('Resume')
    await soon(card.text).toMatch(/Completed\s+12 of 12 completed.*item-0 › race/s)
    await card.root.getByRole('searchbox').fill('item-5')
    await soon(card.states).toBe('completed completed')
  })

  test('a cancelled synthesis is resumed, and an output file that the user changed is kept', async () => {
    let [merge, isDown]: [Script, boolean] = [never, true]
    const { page, card, session } = await watch(['a', 'b'], { synthesize: true, output_file: 'out.csv' }, (request) => {
      if (promptsOf(request).join().includes('<swarm_answer')) return merge(request)
      return isDown && itemOf(request) === 'b' ? GIVING_UP : answer(request)
    })
    await soon(card.text).toMatch(/will be written to out.csv.*Synthesis/s)
    await card.press('Cancel the run')
    await soon(card.text).toMatch(/The run was stopped.*The results are in out.csv/s)
    await soon(card.focus).toBe('A test')
    await session.turnEnd()
    const file = (name: string) => readFileSync(join(dsh.workspace, name), 'utf8')
    expect(await card.download('Download')).toEqual({ name: 'out.csv', text: file('out.csv') })

    writeFileSync(join(dsh.workspace, 'out.csv'), 'Mine')
    isDown = false
    merge = () => {
      writeFileSync(join(dsh.workspace, 'out-2.csv'), 'Mine too')
      return 'The merged report'
    }
    await card.press('Resume')
    await soon(card.text).toMatch(/out-2.csv was not written.*out.csv was left as it is.*The merged report/s)
    await gui.shoot(page, 'output')
    expect([file('out.csv'), file('out-2.csv')]).toEqual(['Mine', 'Mine too'])
    expect((await card.download('Download')).text).toContain('Done b')
    await card.press('Download the results')
    for (const format of ['CSV', 'Markdown', 'JSON Lines'])
      expect((await card.download(format)).text).toMatch(/Done b.*The merged report/s)
    expect((await card.download('Excel')).text).toMatch(/^PK.*xl\/workbook\.xml/s)
  })
}
