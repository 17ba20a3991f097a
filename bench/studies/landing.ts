import { execSync } from 'node:child_process'
import { mkdtempSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { answer, batch, itemOf } from '../../tests/e2e/support.ts'
import { until } from '../../tests/model/until.ts'
import { scratch } from '../../tests/rig/paths.ts'
import { call, lead } from '../../tests/rig/scripts.ts'
import { requireAll, type Study, trial } from './study.ts'
import { COMMIT, editor } from './worktrees.ts'

const CHANGES = 32
const commit = (dsh) => execSync(COMMIT, { cwd: dsh.workspace })
const files = { 'a.txt': '' }

export const merges: Study = {
  name: 'merges',
  title: `${CHANGES} changes that finish together, under one check that takes 0.3 s`,
  async run(host) {
    const run = async (culprit?: string) => {
      const [log, waiting] = [join(mkdtempSync(join(scratch(), 'queue-')), 'log'), new Set()]
      // The culprit passes alone, and fails beside the first change.
      const check = `ls item-* 2>/dev/null | wc -l >> '${log}'; sleep 0.3; ! [ -e item-0.txt -a -e ${culprit}.txt ]`
      const worker = async (request) => {
        if (request.step === 2) return call('bash', { command: `mv ${culprit}.txt mended.txt`, description: 'Mend' })
        if (request.step === 1) await until(() => waiting.add(itemOf(request)).size === CHANGES, 120_000)
        return editor(request)
      }
      const { result } = await trial(host, { files, script: lead([batch(CHANGES, { check })], worker) }, commit)
      requireAll(result, CHANGES)
      // One ran before any edit, and one in each worktree.
      return readFileSync(log, 'utf8').trim().split('\n').length - 1 - CHANGES - (culprit ? 1 : 0)
    }
    const [clean, broken] = [await run(), await run('item-21')]
    return [
      ['checks of merged trees', clean, { most: 3 }],
      ['more with one culprit', broken - clean, { most: 8 }],
    ]
  },
}

/** A chain of four tasks of 5 s, each with a side branch of 4 s, beside eight lone tasks of 10 s. */
const TASKS = [
  ...[0, 1, 2, 3, 4, 5, 6, 7].map((index) => ({ item: `lone-${index}`, after: [] })),
  ...[0, 1, 2, 3].flatMap((index) =>
    ['side', 'main'].map((name) => ({ item: `${name}-${index}`, after: index > 0 ? [`main-${index - 1}`] : [] })),
  ),
]
const SECONDS = { lone: 10, side: 4, main: 5 }
const LONGEST_PATH = 4 * SECONDS.main

export const graph: Study = {
  name: 'graph',
  title: `a graph of ${TASKS.length} editing tasks whose longest path takes ${LONGEST_PATH} s`,
  async run(host) {
    const worker = (request) => ({
      ...(request.step ? { text: answer(request) } : editor(request)),
      durationMs: SECONDS[itemOf(request).split('-')[0]] * 500,
    })
    const run = async (isolation?: string) => {
      const { result, seconds } = await trial(
        host,
        { files, script: lead([batch(TASKS, { isolation })], worker) },
        commit,
      )
      requireAll(result, TASKS.length)
      return seconds / LONGEST_PATH
    }
    return [
      ['times the longest path, in the shared tree', await run(), { most: 1.1 }],
      ['with isolation', await run('worktree'), { most: 1.1 }],
    ]
  },
}
