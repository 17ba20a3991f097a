// One worker's copy of the project. It is a repository of its own, so workers share no stash, branch or index. The
// plugin never reads that repository: it tracks the files with an index outside the worker's reach.

import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs'
import { cp, mkdir, readdir, rename, writeFile } from 'node:fs/promises'
import { basename, dirname, join, relative } from 'node:path'
import { type Dependencies, isInstalled } from './dependencies.ts'
import { filesBelow, isClear, readJson, remove, statsOf, writeJson } from './disk.ts'
import { entries, fields, SUBMODULE } from './git.ts'
import { overlay } from './installs.ts'
import { worktreePath } from './layout.ts'
import { AS_THEY_ARE, type Snapshots } from './snapshots.ts'

/** What a worker starts from. */
export interface Base {
  tree: string
  /** The tree as a commit on top of the user's HEAD. */
  commit: string
  /** The user's branches and tags. */
  refs: Buffer
  dependencies: Dependencies
}

interface State {
  base: string
  /** The ignored files and folders that it was given. They are never merged or kept. */
  brought?: string[]
}

export class Worktree {
  /** Holds what the plugin knows of the worktree. */
  readonly home: string
  readonly folder: string
  readonly index: string
  /** Where the files that git ignores are kept while there is no worktree. */
  readonly ignored: string
  readonly #snapshots: Snapshots
  readonly #state: string

  /** With `home`, it is no task's: it lives there, and is thrown away after use. */
  constructor(snapshots: Snapshots, store: string, key: string, home?: string) {
    this.home = home ?? join(store, 'worktrees', key)
    this.folder = home ? join(home, basename(snapshots.repository.top)) : worktreePath(store, key)
    this.index = join(this.home, 'index')
    this.ignored = join(store, 'ignored', key)
    this.#snapshots = snapshots
    this.#state = join(this.home, 'state.json')
  }

  /** The tree that it began with. There is none unless the worktree is whole. */
  get base() {
    return readJson<State>(this.#state)?.base
  }

  /** Fills it with `tree`, which is the base with any edits that the worker made earlier, and with `installs`. */
  async create(base: Base, tree: string, installs: string[] = []) {
    await this.empty()
    // In one step, so that the folders on the way are not pruned meanwhile.
    mkdirSync(this.folder, { recursive: true })
    await this.#snapshots.git(['read-tree', '--reset', '-u', tree], this)
    await this.#makeRepository(base)
    // So that `git diff` shows a worker its earlier edits.
    const own = { folder: this.folder, index: join(this.folder, '.git/index') }
    if (tree !== base.tree) await this.#snapshots.git(['read-tree', base.tree], own)
    const brought = await base.dependencies.bringInto(this.folder)
    for (const kept of installs) await overlay(kept, base.dependencies.folder, this.folder)
    await writeJson(this.#state, { base: base.tree, brought } satisfies State)
  }

  async takeBackIgnored() {
    const found = existsSync(this.ignored) ? await readdir(this.ignored, { recursive: true, withFileTypes: true }) : []
    for (const { parentPath, name } of found.filter((entry) => !entry.isDirectory()))
      await move(join(parentPath, name), join(this.folder, relative(this.ignored, parentPath), name))
    await remove(this.ignored)
  }

  /** Stores its files as a tree, and moves out those that a tree does not take. Its installed packages go to `installs`. */
  async save(installs?: string) {
    // A process that was killed may have left it, and the lock on the worktree makes it ours.
    await remove(`${this.index}.lock`)
    for (const path of readJson<State>(this.#state)?.brought ?? []) {
      const own = join(this.folder, path)
      if (!isClear(this.folder, path)) continue
      if (installs && statsOf(own)?.isDirectory() && isInstalled(this.folder, path))
        await move(own, join(installs, path))
      else await this.#snapshots.discard(own)
    }
    const [listing, ignored] = await Promise.all([
      this.#list('--stage', '--cached', '--others'),
      this.#list('--others', '--ignored'),
    ])
    // Git would be asked for a file of another name, and the worker's would be deleted with the worktree.
    if ([listing, ignored].some(({ output }) => !output.equals(Buffer.from(output.toString()))))
      throw new Error(`A file's name is not UTF-8. The edits are kept in ${this.folder}.`)
    const [listed, look] = [entries(listing), filesBelow(this.folder)]
    const added = new Set(listed.filter(({ mode }) => !mode).map(({ path }) => path.toLowerCase()))
    const isThere = (path: string) => look(path) && (!added.has(path.toLowerCase()) || this.#isSpelled(path))
    const [paths, dropped, unstored]: string[][] = [[], [], fields(ignored)]
    for (const { mode, path } of listed) {
      const isRepository = mode === SUBMODULE || path.endsWith('/')
      if (isRepository && statsOf(join(this.folder, path))?.isDirectory()) {
        if (readdirSync(join(this.folder, path)).length > 0) unstored.push(path)
      } else if (mode ? isThere(path) : look(path)) paths.push(path)
      else if (mode && !isRepository) dropped.push(path)
    }
    const tree = await this.#snapshots.treeOf(this, paths, dropped)
    for (const path of unstored) await move(join(this.folder, path), join(this.ignored, path))
    return tree
  }

  /** Runs `action`, and removes the files that it has added, such as reports and caches. They are no worker's edits. */
  async withoutTraces<T>(action: () => Promise<T>) {
    const brought = readJson<State>(this.#state)?.brought ?? []
    const asked = [
      'ls-files',
      '-z',
      '--others',
      ...brought.map((path) => `--exclude=/${path.replace(/[*?[\\]/g, '\\$&')}`),
    ]
    const list = async () => fields(await this.#snapshots.git(asked, this))
    const before = new Set(await list())
    try {
      return await action()
    } finally {
      for (const path of await list())
        if (!before.has(path) && isClear(this.folder, path)) await remove(join(this.folder, path))
    }
  }

  markSaved() {
    rmSync(this.#state, { force: true })
  }

  async empty() {
    await this.#snapshots.discard(this.folder)
    await Promise.all([this.index, `${this.index}.lock`].map(remove))
  }

  #list(...flags: string[]) {
    const exclude = join(this.#snapshots.repository.commonDir, 'info/exclude')
    const own = existsSync(exclude) ? [`--exclude-from=${exclude}`] : []
    return this.#snapshots.git(['ls-files', '-z', '--exclude-standard', ...own, ...flags], this)
  }

  /** Where the file system ignores case, a file that was renamed still answers to its old name. */
  #isSpelled(path: string) {
    const names = path.split('/')
    return names.every((name, at) => readdirSync(join(this.folder, ...names.slice(0, at))).includes(name))
  }

  /** Written by hand, since that is several times quicker than `git init` and the commands that would follow it. */
  async #makeRepository({ commit, refs }: Base) {
    const { commonDir, objectFormat } = this.#snapshots.repository
    const own = join(this.folder, '.git')
    const hasModes = process.platform !== 'win32'
    const files = {
      HEAD: `${commit}\n`,
      config:
        `[core]\nrepositoryformatversion = 1\nfilemode = ${hasModes}\nsymlinks = ${hasModes}\nlongpaths = true\n` +
        `[extensions]\nobjectformat = ${objectFormat}\n[gc]\nauto = 0\n`,
      'packed-refs': refs,
      'info/attributes': AS_THEY_ARE,
      'objects/info/alternates': [this.#snapshots.folder, commonDir].map((it) => `${join(it, 'objects')}\n`).join(''),
    }
    await Promise.all(['refs', 'info', 'objects/info'].map((name) => mkdir(join(own, name), { recursive: true })))
    const borrowed = ['info/exclude', 'shallow'].filter((name) => existsSync(join(commonDir, name)))
    await Promise.all([
      ...Object.entries(files).map(([name, content]) => writeFile(join(own, name), content)),
      ...borrowed.map((name) => cp(join(commonDir, name), join(own, name), { dereference: true })),
      cp(this.index, join(own, 'index'), { preserveTimestamps: true }),
    ])
  }
}

async function move(from: string, to: string) {
  await mkdir(dirname(to), { recursive: true, mode: 0o700 })
  await rename(from, to)
}
