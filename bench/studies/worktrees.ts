import { execSync } from 'node:child_process'
import { answer, batch, itemOf } from '../../tests/e2e/support.ts'
import { call, lead } from '../../tests/rig/scripts.ts'
import { requireAll, type Study, trial } from './study.ts'

const WORKERS = 12

export const worktrees: Study = {
  name: 'worktrees',
  title: `${WORKERS} editors on a repository of 10,000 files of 2 kB`,
  async run(host) {
    const file = (index: number) => [`src/${index % 100}/${index}.txt`, `${index}\n`.repeat(400)]
    const files = Object.fromEntries(Array.from({ length: 10_000 }, (_, index) => file(index)))
    const editor = (request) =>
      request.step ? answer(request) : call('write', { file_path: `${itemOf(request)}.txt`, content: 'new' })
    const commit =
      'git init -q && git add . && git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 commit -qm First'
    const run = async (more: object) => {
      const { result, seconds } = await trial(host, { files, script: lead([batch(WORKERS, more)], editor) }, (dsh) =>
        execSync(commit, { cwd: dsh.workspace }),
      )
      requireAll(result, WORKERS)
      return seconds
    }
    const [shared, isolated] = [await run({}), await run({ isolation: 'worktree' })]
    return [
      ['seconds in the shared tree', shared],
      ['seconds with isolation', isolated],
      ['seconds added per worker', (isolated - shared) / WORKERS],
    ]
  },
}
