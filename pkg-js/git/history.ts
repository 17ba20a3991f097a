// What a run has done to the user's files, step by step, and how to take steps back out.

import { randomUUID } from 'node:crypto'
import { mkdir, writeFile } from 'node:fs/promises'
import { join, relative, sep } from 'node:path'
import type { Blob, FileChange } from '../../generated/core.js'
import type { Changes, Task } from './changes.ts'
import { isInside, remove } from './disk.ts'
import { EXECUTABLE, LINK, line } from './git.ts'
import type { Snapshots } from './snapshots.ts'
import { contentPath, toolEditsOf } from './tool-edits.ts'

/** A merge of an isolated task's change, or a call of a file tool in the shared tree. */
export interface Step {
  /** Unique in its run. */
  id: string
  index: number
  files: FileChange[]
}

const REGULAR = '100644'

export class History {
  readonly #snapshots: Snapshots
  readonly #changes: Changes
  readonly #store: string

  constructor(snapshots: Snapshots, changes: Changes, store: string) {
    this.#snapshots = snapshots
    this.#changes = changes
    this.#store = store
  }

  /** Oldest first. */
  async steps(run: string, tasks: Task[]): Promise<Step[]> {
    const merges = tasks.flatMap(({ key, index }) =>
      this.#changes.merges(key, run).map(({ at = 0, files }) => ({ id: `${index}@${at}`, index, at, files })),
    )
    return [...(await this.#toolSteps(run)), ...merges.sort((a, b) => a.at - b.at)]
  }

  /** One patch for steps that follow on from each other, and a new one wherever someone else came between. */
  async diff(steps: Step[]) {
    const layers: Map<string, FileChange>[] = []
    for (const change of steps.flatMap(({ files }) => files)) {
      const at = layers.findLastIndex((layer) => layer.has(change.path))
      const last = layers[at]?.get(change.path)
      if (last && last.after?.id === change.before?.id) layers[at].set(change.path, { ...last, after: change.after })
      else {
        layers[at + 1] ??= new Map()
        layers[at + 1].set(change.path, change)
      }
    }
    const patches: Buffer[] = []
    for (const layer of layers) patches.push(await this.#snapshots.patchOf([...layer.values()]))
    return Buffer.concat(patches)
  }

  /** The change to the user's files that takes the steps out, or the files in which later edits overlap them. */
  async reverse(steps: Step[]): Promise<{ files: FileChange[] } | { conflicts: string[] }> {
    const changes = steps.flatMap(({ files }) => files).reverse()
    const paths = [...new Set(changes.map(({ path }) => path))]
    const present = await this.#snapshots.blobsOf(paths)
    const [next, conflicts] = [new Map(present), new Set<string>()]
    for (const change of changes) {
      const blob = conflicts.has(change.path) ? 'conflict' : await this.#without(change, next.get(change.path))
      if (blob === 'conflict') conflicts.add(change.path)
      else next.set(change.path, blob)
    }
    if (conflicts.size > 0) return { conflicts: [...conflicts].sort() }
    const files = paths.map((path) => ({ path, before: present.get(path), after: next.get(path) }))
    return { files: files.filter(({ before, after }) => before?.id !== after?.id || before?.mode !== after?.mode) }
  }

  /** It goes by no attribute: `merge=union` would hide an overlap. */
  async #without({ before, after }: FileChange, now: Blob | undefined): Promise<Blob | undefined | 'conflict'> {
    const mode = (before && now?.mode === after?.mode ? before : (now ?? before))?.mode ?? REGULAR
    if (now?.id === after?.id || now?.id === before?.id) return before && { mode, id: before.id }
    if (!before || !after || !now || [before, after, now].some((blob) => blob.mode === LINK)) return 'conflict'
    const folder = join(this.#snapshots.folder, `undo.${randomUUID()}`)
    try {
      const ids = [now.id, after.id, before.id]
      await mkdir(folder)
      for (const [id, content] of await this.#snapshots.read(ids)) await writeFile(join(folder, id), content)
      const asked = ['merge-file', '--stdout', ...ids.map((id) => join(folder, id))]
      const merged = await this.#snapshots.git(asked, undefined, { allow: [...Array(256).keys()] })
      if (merged.code !== 0) return 'conflict'
      const written = await this.#snapshots.git(['hash-object', '-w', '--stdin'], undefined, { input: merged.output })
      return { mode: mode === EXECUTABLE ? mode : REGULAR, id: line(written) }
    } finally {
      await remove(folder)
    }
  }

  async #toolSteps(run: string): Promise<Step[]> {
    const [folder, { top, prefix }] = [join(this.#store, run), this.#snapshots.repository]
    const edits = [...toolEditsOf(folder).entries()].filter(([, { file }]) => isInside(join(top, prefix), file))
    const hashes = [...new Set(edits.flatMap(([, { before, after }]) => [before ?? [], after ?? []].flat()))]
    if (hashes.length === 0) return []
    const input = hashes.map((hash) => `${contentPath(folder, hash)}\n`).join('')
    const asked = ['hash-object', '-w', '--no-filters', '--stdin-paths']
    const ids = line(await this.#snapshots.git(asked, undefined, { input })).split('\n')
    const blobs = new Map<string | undefined, Blob>(hashes.map((hash, at) => [hash, { mode: REGULAR, id: ids[at] }]))
    return edits.map(([at, { task, file, before, after }]) => {
      const path = relative(top, file).replaceAll(sep, '/')
      return { id: `${at}`, index: task, files: [{ path, before: blobs.get(before), after: blobs.get(after) }] }
    })
  }
}
