// What workers have installed in their worktrees. It never reaches the user's files, but a change that adds a package
// cannot pass a check without it. So it is kept while the run is open, for the trees that hold that change.

import { linkSync, mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { NAMES_THE_PROJECT } from './dependencies.ts'
import { statsOf } from './disk.ts'

/** Links into `worktree` whatever `kept` holds that is not from the run's own `copy` of the dependencies. */
export async function overlay(kept: string, copy: string, worktree: string, path = '') {
  await nextTurn()
  for (const entry of readdirSync(join(kept, path), { withFileTypes: true })) {
    const own = path ? `${path}/${entry.name}` : entry.name
    const [from, to] = [join(kept, own), join(worktree, own)]
    const present = statsOf(to)
    const clear = () => rmSync(to, { recursive: true, force: true })
    if (entry.isDirectory()) {
      if (!present?.isDirectory()) {
        clear()
        mkdirSync(to)
      }
      await overlay(kept, copy, worktree, own)
    } else if (entry.isSymbolicLink()) {
      const target = readlinkSync(from)
      if (present && !target.startsWith('.')) continue
      clear()
      symlinkSync(target, to)
    } else if (entry.isFile() && statsOf(from)?.ino !== statsOf(join(copy, own))?.ino) {
      if (present && !statsOf(join(copy, own)) && NAMES_THE_PROJECT.test(own)) continue
      clear()
      linkSync(from, to)
    }
  }
}
