// The saved change of each task, in the folder of the run that began the task.

import { join } from 'node:path'
import type { Edits, FileChange } from '../../generated/core.js'
import { readJson, statsOf, writeJson, writeWhole } from './disk.ts'
import type { Snapshots } from './snapshots.ts'

/** A task of a run. Its key is `<run id>-<index>`, or that of the earlier task which it continues. */
export interface Task {
  key: string
  run: string
  index: number
}

/** The task that a key was made for. */
export const firstTaskOf = (key: string): Task => {
  const at = key.lastIndexOf('-')
  return { key, run: key.slice(0, at), index: Number(key.slice(at + 1)) }
}

export interface Change {
  /** The trees before and after the worker's edits. */
  base: string
  tree: string
  files: FileChange[]
  /** The run that merged it, and what that did to the user's files. */
  applied?: { run: string; files: FileChange[] }
}

export class Changes {
  readonly #snapshots: Snapshots
  readonly #store: string

  constructor(snapshots: Snapshots, store: string) {
    this.#snapshots = snapshots
    this.#store = store
  }

  read(key: string) {
    return readJson<Change>(this.#path(key, 'json'))
  }

  async save(key: string, base: string, tree: string) {
    const { changes: files, patch } = base === tree ? { changes: [] } : await this.#snapshots.compare(base, tree)
    if (patch) await writeWhole(this.#path(key, 'patch'), patch)
    await writeJson(this.#path(key, 'json'), { base, tree, files } satisfies Change)
  }

  markApplied({ key, run }: Task, change: Change, files: FileChange[]) {
    return writeJson(this.#path(key, 'json'), { ...change, applied: { run, files } } satisfies Change)
  }

  /** What the task's row is to say. */
  editsOf({ key, run }: Task): Edits {
    const { files = [], applied } = this.read(key) ?? {}
    const ignored = join(this.#store, 'ignored', key)
    // A task that continues another has no part in what was merged before it began.
    const isOwn = !applied || [applied.run, firstTaskOf(key).run].includes(run)
    return {
      files: isOwn ? files.map(({ path }) => path).sort() : [],
      patch: files.length > 0 && !applied ? this.#path(key, 'patch') : undefined,
      ignored: statsOf(ignored) && ignored,
    }
  }

  #path(key: string, ending: string) {
    const { run, index } = firstTaskOf(key)
    return join(this.#store, run, 'edits', `${index}.${ending}`)
  }
}
