// Kills DSH as a merge is about to put its third file in place.

import fs from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'

export function apply() {
  const { rename } = fs
  let files = 0
  fs.rename = (from, to) => {
    if (from.endsWith('.swarm') && ++files === 3) process.kill(process.pid, 'SIGKILL')
    return rename(from, to)
  }
  syncBuiltinESMExports()
}
