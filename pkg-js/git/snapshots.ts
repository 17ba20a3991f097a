// A private repository beside the stored runs, which holds the states of the user's files and of workers' worktrees.
//
// It borrows no objects, so nothing that the user prunes can break it. It has no configuration, because a repository's
// can name filters, merge drivers and hooks, and an agent may have written them. Files pass through byte for byte.

import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { access, constants, cp, mkdir, rename } from 'node:fs/promises'
import { join } from 'node:path'
import type { Blob, FileChange } from '../../generated/core.js'
import { filesBelow, remove, statsOf, writeWhole } from './disk.ts'
import { entries, fields, type GitOptions, joined, line, runGit, SUBMODULE } from './git.ts'
import { listFiles, type Repository } from './repository.ts'

export const AS_THEY_ARE = '* -text -filter -ident -working-tree-encoding\n'
/** Git for Windows takes /dev/null, and fails on the name that Windows itself has for it. */
const UNCONFIGURED = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' }
const SETTINGS = ['core.ignoreCase=false', 'core.protectHFS=true', 'core.fsync=loose-object', 'core.fsyncMethod=batch']
const SIGNATURE = 'dsh-swarm-wasm <>'

/** A folder of files, and the index that tracks it. */
export interface Checkout {
  folder: string
  index: string
}

export class Snapshots {
  repository: Repository
  readonly folder: string
  readonly #signal: AbortSignal

  constructor(repository: Repository, folder: string, signal: AbortSignal) {
    this.repository = repository
    this.folder = folder
    this.#signal = signal
  }

  /** Made aside and then moved into place, since another process may be doing the same. */
  async create() {
    if (existsSync(this.folder)) return
    const draft = `${this.folder}.${randomUUID()}`
    try {
      await mkdir(draft, { recursive: true, mode: 0o700 })
      const asked = ['init', '--bare', '--template=', `--object-format=${this.repository.objectFormat}`]
      await runGit(asked, { cwd: draft, env: UNCONFIGURED })
      await writeWhole(join(draft, 'info/attributes'), AS_THEY_ARE)
      await rename(draft, this.folder).catch((error) => existsSync(this.folder) || Promise.reject(error))
    } finally {
      await remove(draft)
    }
  }

  git(args: string[], checkout?: Checkout, options: Partial<GitOptions> = {}) {
    const { excludesFile } = this.repository
    const settings = excludesFile ? [...SETTINGS, `core.excludesFile=${excludesFile}`] : SETTINGS
    const tree = checkout && { GIT_WORK_TREE: checkout.folder, GIT_INDEX_FILE: checkout.index }
    return runGit([...settings.flatMap((setting) => ['-c', setting]), ...args], {
      ...options,
      cwd: checkout?.folder ?? this.folder,
      env: { ...UNCONFIGURED, GIT_DIR: this.folder, ...tree, ...options.env },
      signal: this.#signal,
    })
  }

  /** Takes `dropped` out of the index, then brings `paths` up to date in it, and gives its tree. */
  async treeOf(checkout: Checkout, paths: string[], dropped: string[]) {
    const update = (flags: string[], paths: string[]) =>
      this.git(['update-index', ...flags, '-z', '--stdin'], checkout, { input: joined(paths) })
    if (dropped.length > 0) await update(['--force-remove'], dropped)
    await update(['--add', '--remove', '--replace'], paths)
    return line(await this.git(['write-tree'], checkout))
  }

  /** The user's files as they are now: tracked or not, committed or not. */
  async take() {
    // A file that is written to while git reads it can fail the first try.
    return this.#take().catch(() => this.#take())
  }

  async #take() {
    const cache = join(this.folder, 'index')
    const checkout = { folder: this.repository.top, index: `${cache}.${randomUUID()}` }
    try {
      // The copy keeps its time, by which git knows which files may have changed within the same tick.
      await cp(cache, checkout.index, { preserveTimestamps: true }).catch(() => remove(checkout.index))
      const { files, submodules } = await listFiles(checkout.folder, this.#signal)
      for (const [path, { mode }] of files)
        if (!(mode & 0o004) && !(await isReadable(join(checkout.folder, path)))) files.delete(path)
      const known = entries(await this.git(['ls-files', '-z', '--stage'], checkout))
      if (submodules.size > 0) {
        const input = joined([...submodules].map(([path, id]) => `${SUBMODULE} ${id}\t${path}`))
        await this.git(['update-index', '-z', '--index-info'], checkout, { input })
      }
      const dropped = known.map(({ path }) => path).filter((path) => !files.has(path) && !submodules.has(path))
      const tree = await this.treeOf(checkout, [...files.keys()], dropped)
      await rename(checkout.index, cache).catch(() => 'The cache only saves time.')
      return tree
    } finally {
      await remove(checkout.index)
    }
  }

  /** Git empties a large folder several times quicker than Node does, and off this process's thread. */
  async discard(path: string) {
    if (statsOf(path)?.isDirectory()) await this.git(['clean', '-ffdxq'], this.#unindexed(path), { allow: [1] })
    await remove(path)
  }

  #unindexed(folder: string): Checkout {
    return { folder, index: join(this.folder, 'no-index') }
  }

  /** The parent need not be in this repository. */
  async commit(tree: string, parent: string | undefined, message: string) {
    const signed = `${SIGNATURE} ${Math.floor(Date.now() / 1000)} +0000`
    const input = `tree ${tree}\n${parent ? `parent ${parent}\n` : ''}author ${signed}\ncommitter ${signed}\n\n${message}\n`
    return line(await this.git(['hash-object', '-t', 'commit', '-w', '--stdin'], undefined, { input }))
  }

  /** What differs between two trees, file by file and as a patch. */
  async compare(from: string, to: string) {
    const asked = ['diff-tree', '-r', '-z', '--no-renames', '--raw', '--patch', '--binary', '--full-index', from, to]
    const result = await this.git(asked)
    const end = result.output.indexOf('\0\0') + 1
    const raw = fields({ ...result, output: result.output.subarray(0, end) })
    const changes = raw.flatMap((header, at): FileChange[] => {
      if (at % 2 === 1) return []
      const [oldMode, mode, oldId, id] = header.slice(1).split(' ')
      return [{ path: raw[at + 1], before: blobOf(oldMode, oldId), after: blobOf(mode, id) }]
    })
    return { changes, patch: result.output.subarray(end + 1) }
  }

  /** What these files of the user's hold now, whether or not git ignores them. */
  blobsOf(paths: string[]) {
    return this.#withIndex(async (checkout) => {
      await this.treeOf(checkout, paths.filter(filesBelow(checkout.folder)), [])
      const listed = entries(await this.git(['ls-files', '-z', '--stage'], checkout))
      return new Map<string, Blob | undefined>(listed.map(({ path, mode, id }) => [path, { mode, id }]))
    })
  }

  /** A tree, or the empty one, with these files as they are after their changes. */
  withChanges(tree: string | undefined, changes: FileChange[]) {
    const none = { mode: '0', id: '0'.repeat(this.repository.objectFormat === 'sha1' ? 40 : 64) }
    const input = joined(changes.map(({ path, after = none }) => `${after.mode} ${after.id}\t${path}`))
    return this.#withIndex(async (checkout) => {
      if (tree) await this.git(['read-tree', tree], checkout)
      await this.git(['update-index', '-z', '--index-info'], checkout, { input })
      return line(await this.git(['write-tree'], checkout))
    })
  }

  async patchOf(changes: FileChange[]) {
    const [from, to] = await Promise.all([reversed(changes), changes].map((it) => this.withChanges(undefined, it)))
    return (await this.compare(from, to)).patch
  }

  async #withIndex<T>(action: (checkout: Checkout) => Promise<T>) {
    const checkout = { folder: this.repository.top, index: join(this.folder, `index.${randomUUID()}`) }
    try {
      return await action(checkout)
    } finally {
      await remove(checkout.index)
    }
  }

  /** Merges `theirs` into `ours`, all of them trees. Where files conflict, the tree has markers in them. */
  async merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    if (base === ours) return { tree: theirs, conflicts: [] }
    const root = await this.commit(base, undefined, 'Base')
    const sides = await Promise.all([ours, theirs].map((tree) => this.commit(tree, root, 'Side')))
    // In the user's tree, git honours attributes such as merge=union.
    const checkout = this.#unindexed(this.repository.top)
    const asked = ['merge-tree', '--write-tree', '-z', '--name-only', '--no-messages', ...sides]
    const result = await this.git(asked, checkout, { allow: [1] })
    const [tree, ...conflicts] = fields(result)
    return { tree, conflicts: result.code === 0 || conflicts.length > 0 ? conflicts : ['.'] }
  }

  async read(ids: string[]) {
    const input = ids.map((id) => `${id}\n`).join('')
    let rest = ids.length > 0 ? (await this.git(['cat-file', '--batch'], undefined, { input })).output : Buffer.alloc(0)
    return new Map(
      ids.map((id) => {
        const start = rest.indexOf('\n') + 1
        const [, type, size] = rest.toString('latin1', 0, start).split(' ')
        if (type !== 'blob') throw new Error(`The object ${id} is missing from ${this.folder}.`)
        const content = rest.subarray(start, start + Number(size))
        rest = rest.subarray(start + content.length + 1)
        return [id, content]
      }),
    )
  }
}

export const reversed = (changes: FileChange[]) =>
  changes.map(({ path, before, after }) => ({ path, before: after, after: before }))

const isReadable = (path: string) =>
  access(path, constants.R_OK).then(
    () => true,
    () => false,
  )

const blobOf = (mode: string, id: string) => (mode === '000000' || mode === SUBMODULE ? undefined : { mode, id })
