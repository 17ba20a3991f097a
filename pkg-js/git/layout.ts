// Where a task's worktree goes. A worker's session is tied to that path for good.
//
// DSH stores sessions in a folder for each working directory, and searches all those folders whenever it opens one. A
// folder for each task would slow every later start, in this run and after it. But DSH names the folder after the path,
// with `-` for `/`. So the paths of 256 tasks differ only in which of the two they have, and share one.

import { existsSync, mkdirSync, rmdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { firstTaskOf } from './changes.ts'

const LETTERS = [...'bcdefghi']

const folderOfRun = (store: string, run: string) => join(store, 'trees', run)

/** For a new run. One without this folder is of release 0.1.0, and keeps the paths that it had. */
export const layOut = (store: string, run: string) =>
  mkdirSync(folderOfRun(store, run), { recursive: true, mode: 0o700 })

export function worktreePath(store: string, key: string) {
  const { run, index } = firstTaskOf(key)
  if (!existsSync(folderOfRun(store, run))) return join(store, 'worktrees', key, key)
  const spelled = LETTERS.map((letter, bit) => ((index >> bit) & 1 ? '/' : '-') + letter).join('')
  return join(folderOfRun(store, run), `${index >> LETTERS.length}${spelled}`)
}

/** Removes the folders that a worktree has left empty. */
export function prune(store: string, key: string) {
  const end = folderOfRun(store, firstTaskOf(key).run)
  try {
    for (let folder = dirname(worktreePath(store, key)); folder !== end; folder = dirname(folder)) rmdirSync(folder)
  } catch {}
}
