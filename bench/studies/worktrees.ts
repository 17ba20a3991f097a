import { execSync } from 'node:child_process'
import { answer, batch, itemOf } from '../../tests/e2e/support.ts'
import { call, lead } from '../../tests/rig/scripts.ts'
import { requireAll, type Study, trial } from './study.ts'

const WORKERS = 12
export const COMMIT =
  'git init -q && git add . && git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 commit -qm First'

export const editor = (request) =>
  request.step ? answer(request) : call('write', { file_path: `${itemOf(request)}.txt`, content: 'new' })

export const worktrees: Study = {
  name: 'worktrees',
  title: `${WORKERS} editors on a repository of 10,000 files of 2 kB, then 30 and 300 on one of 50 files`,
  async run(host) {
    const file = (index: number) => [`src/${index % 100}/${index}.txt`, `${index}\n`.repeat(400)]
    const run = async (tasks: number, size: number, isolation?: string) => {
      const files = Object.fromEntries(Array.from({ length: size }, (_, index) => file(index)))
      const options = { files, settings: { confirmAbove: tasks }, script: lead([batch(tasks, { isolation })], editor) }
      const { result, seconds } = await trial(host, options, (dsh) => execSync(COMMIT, { cwd: dsh.workspace }))
      requireAll(result, tasks)
      return seconds
    }
    const [shared, isolated] = [await run(WORKERS, 10_000), await run(WORKERS, 10_000, 'worktree')]
    const [few, many] = [(await run(30, 50, 'worktree')) / 30, (await run(300, 50, 'worktree')) / 300]
    return [
      ['seconds in the shared tree', shared],
      ['seconds with isolation', isolated],
      ['seconds added per worker', (isolated - shared) / WORKERS],
      ['ms a task at 30 isolated tasks', few * 1000],
      ['ms a task at 300', many * 1000],
      ['the second over the first', many / few, { most: 1.25 }],
    ]
  },
}
