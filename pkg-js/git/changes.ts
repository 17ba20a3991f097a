// The saved change of each task, in the folder of the run that began the task.

import { existsSync, readdirSync } from 'node:fs'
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

/** The run that merged a change, when, and what that did to the user's files. */
interface Applied {
  run: string
  at?: number
  files: FileChange[]
}

export interface Change {
  /** The trees before and after the worker's edits. */
  base: string
  tree: string
  files: FileChange[]
  applied?: Applied
  /** The merges of the changes that its worker made before this one. */
  earlier?: Applied[]
  isUndone?: boolean
  /** What its worker goes on from, until it has made the change again: newer files, without the parts that conflict. */
  redo?: { base: string; tree: string; conflicts: string[] }
  /** For a change that takes steps of a run back out, and with them these tasks' changes. */
  undoes?: { steps: string[]; tasks: Task[] }
}

const UNDO = /^undo\d+(?=\.json$)/
/** In a patch. A line of equals signs alone is also how Markdown underlines a heading. */
const MARKER = /^\+(<{7}|>{7})(\s|$)/m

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

  /** A redo that has not resolved its conflicts leaves the first patch as it is. Gives the files of such a one. */
  async save(key: string, base: string, tree: string) {
    const { changes: files, patch } = base === tree ? { changes: [] } : await this.#snapshots.compare(base, tree)
    const old = this.read(key)
    const redo = old?.redo?.base === base ? old.redo : undefined
    const isRedone = files.some(({ path }) => redo?.conflicts.includes(path))
    if (old && redo?.conflicts.length && (!isRedone || MARKER.test(`${patch}`))) {
      await this.write(key, { ...old, redo: { ...redo, tree } })
      return redo.conflicts
    }
    if (patch) await writeWhole(this.patchPath(key), patch)
    await this.write(key, { base, tree, files, earlier: old && mergesOf(old) })
  }

  write(key: string, change: Change) {
    return writeJson(this.#path(key, 'json'), change)
  }

  markApplied({ key, run }: Task, change: Change, files: FileChange[]) {
    return this.write(key, { ...change, redo: undefined, isUndone: undefined, applied: { run, at: Date.now(), files } })
  }

  async markUndone(tasks: Task[]) {
    for (const { key, run } of tasks) {
      const change = this.read(key)
      if (change?.applied?.run === run) await this.write(key, { ...change, applied: undefined, isUndone: true })
    }
  }

  merges(key: string, run: string) {
    const change = this.read(key)
    return change ? mergesOf(change).filter((merge) => merge.run === run) : []
  }

  /** The keys of a run's undos. */
  undos(run: string) {
    const folder = join(this.#store, run, 'edits')
    return (existsSync(folder) ? readdirSync(folder) : []).flatMap(
      (name) => name.match(UNDO)?.map((it) => `${run}-${it}`) ?? [],
    )
  }

  undoneSteps(run: string) {
    const undos = this.undos(run).map((key) => this.read(key))
    return new Set(undos.flatMap((undo) => (undo?.applied && undo.undoes?.steps) || []))
  }

  patchPath(key: string) {
    return this.#path(key, 'patch')
  }

  /** What the task's row is to say. */
  editsOf({ key, run }: Task): Edits {
    const { files = [], applied, isUndone } = this.read(key) ?? {}
    const ignored = join(this.#store, 'ignored', key)
    // A task that continues another has no part in what was merged before it began.
    const isOwn = !applied || [applied.run, firstTaskOf(key).run].includes(run)
    return {
      files: isOwn ? files.map(({ path }) => path).sort() : [],
      patch: files.length > 0 && !applied ? this.#path(key, 'patch') : undefined,
      ignored: statsOf(ignored) && ignored,
      ...(isUndone && { is_undone: true }),
    }
  }

  #path(key: string, ending: string) {
    const { run } = firstTaskOf(key)
    return join(this.#store, run, 'edits', `${key.slice(run.length + 1)}.${ending}`)
  }
}

const mergesOf = ({ earlier = [], applied }: Change) => (applied ? [...earlier, applied] : earlier)
