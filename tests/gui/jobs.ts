import { execFileSync } from 'node:child_process'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { batch, itemOf } from '../e2e/support.ts'
import type { Answer, Script } from '../model/types.ts'
import { call, lead, promptsOf, steps } from '../rig/scripts.ts'
import { FAILURE, type Gui, soon } from './gui.ts'

export function jobTests(gui: Gui) {
  const { dsh } = gui

  async function watch(job: Answer, worker: Script) {
    dsh.model.script = lead([job], worker)
    const session = await gui.session()
    await session.send()
    return gui.show(session)
  }

  test('shows stages, structured answers as a table, and the synthesis', async () => {
    const long = 'long '.repeat(80)
    writeFileSync(join(dsh.workspace, 'tickets.csv'), `id,subject\nT1,Login fails\nT2,${long}\n`)
    const output_schema = { type: 'object', properties: { score: { type: 'number' }, why: { type: 'string' } } }
    const then = [{ prompt_template: 'Verify {{result}}', output_schema }]
    const job = { description: 'Triage', prompt_template: 'Find {{id}}', items_file: 'tickets.csv', synthesize: true }
    const held = Promise.withResolvers<void>()
    const { card } = await watch(call('swarm_batch', { ...job, then, subagent_type: 'plain' }), async (request) => {
      const [, step, id] =
        promptsOf(request)
          .join('\n')
          .match(/(Find|Verify) (T\d)/) ?? []
      if (step === 'Find') return id
      if (!step) return '# Verdict\n\nBoth are real.'
      await held.promise
      return JSON.stringify({ why: id === 'T1' ? 'Seen twice' : long, score: Number(id[1]) })
    })
    await soon(() => card.row(0).innerText()).toMatch(/T1 \| Login fails.*Stage 2\/2/s)
    held.resolve()
    await soon(card.status).toBe('completed')
    await card.root.locator('.swarm-synthesis').getByRole('heading', { name: 'Verdict' }).waitFor()
    await soon(() => card.root.locator('.swarm-columns span').allInnerTexts()).toEqual(['Item', 'score', 'why'])
    await soon(() => card.root.locator('.swarm-cell').allInnerTexts()).toEqual([
      '1',
      'Seen twice',
      '2',
      expect.stringMatching(/^long long/),
    ])
    await soon(() => card.row(1).innerText()).toContain('T2 | long')
    await card.press('Table')
    await soon(() => card.row(0).innerText()).toContain('why: Seen twice · score: 1')

    for (const file of ['triage.swarm.yaml', 'triage-2.swarm.yaml']) {
      await card.press('Save as job')
      await soon(card.text).toContain(`/swarm run ${file}`)
      expect(readFileSync(join(dsh.workspace, file), 'utf8')).toContain('items_file: tickets.csv')
    }
  })

  test('names the files of each row, and those that several workers changed', async () => {
    const write = (file_path: string) => call('write', { file_path, content: 'new' })
    const written = Promise.withResolvers<void>()
    const scripts = {
      a: steps([write('both.txt'), () => `${written.resolve()}`]),
      b: steps([() => written.promise.then(() => call('read', { file_path: 'both.txt' })), write('both.txt')]),
      c: steps([write('own.txt'), FAILURE]),
    }
    const { card } = await watch(batch(['a', 'b', 'c']), (request) => scripts[itemOf(request)!](request))
    await soon(card.status).toBe('incomplete')
    await soon(card.text).toMatch(/Possibly written by several workers\s+both\.txt \(2\)/)
    await soon(() => card.row(2).innerText()).toContain('own.txt')
    await card.press('Show')
    await soon(card.states).toBe('completed completed')
  })

  test('shows what became of isolated edits, with the patch of a conflict', async () => {
    const git = (...args: string[]) => execFileSync('git', args, { cwd: dsh.workspace })
    onTestFinished(() => rmSync(join(dsh.workspace, '.git'), { recursive: true }))
    git('init', '--quiet')
    git('-c', 'user.name=T', '-c', 'user.email=t@example.com', 'commit', '--quiet', '--allow-empty', '-m', 'First')
    const both = Promise.withResolvers<void>()
    const begun = new Set()
    const { card } = await watch(batch(['a', 'b'], { isolation: 'worktree' }), async (request) => {
      if (begun.add(itemOf(request)).size === 2) both.resolve()
      await both.promise
      return steps([call('write', { file_path: 'same.txt', content: itemOf(request) })])(request)
    })
    await soon(() => card.root.locator('.swarm-tag').allInnerTexts()).toEqual([
      'same.txt',
      'Applied',
      'same.txt',
      'Conflict',
    ])
    await soon(card.status).toBe('incomplete')
    await card.button('Not applied 1').waitFor()
    await card.press('Show')
    await soon(card.states).toBe('completed')
    await soon(() => card.row(1).innerText()).toMatch(/Conflicts\s+same\.txt\s+Patch\s+\S*run-\S*\.patch/)
    expect((await card.download('Download the patch')).text).toMatch(/same.txt.*\+b/s)
    await gui.shoot(card.root.page(), 'conflict')
  })
}
