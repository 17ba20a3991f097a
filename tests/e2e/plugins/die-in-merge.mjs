// Kills DSH as a merge is about to put its third file in place.

import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'

export function apply() {
  const { renameSync } = fs
  fs.renameSync = (from, to) => {
    if (/\.swarm-merge-.*2\.new$/.test(from)) process.kill(process.pid, 'SIGKILL')
    return renameSync(from, to)
  }
  syncBuiltinESMExports()
}
