// The disk has room for 5,000 bytes of journal, until the workspace holds a file named disk-has-room.

import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'

const ROOM = 5000

export function apply() {
  const { appendFileSync, openSync } = fs
  const journals = new Set()
  fs.openSync = (path, ...rest) => {
    const file = openSync(path, ...rest)
    if (/swarm.*journal\.jsonl$/.test(path)) journals.add(file)
    else journals.delete(file)
    return file
  }
  fs.appendFileSync = (file, bytes, ...rest) => {
    const room = journals.has(file) && !fs.existsSync('disk-has-room') ? ROOM - fs.fstatSync(file).size : Infinity
    if (bytes.length <= room) return appendFileSync(file, bytes, ...rest)
    appendFileSync(file, bytes.subarray(0, room))
    throw new Error('ENOSPC: no space left on device, write')
  }
  syncBuiltinESMExports()
}
