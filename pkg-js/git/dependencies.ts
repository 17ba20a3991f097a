// The ignored files that a worktree needs to run the project: installed dependencies, and what .worktreeinclude names.
//
// A run has one private copy of them, and each worktree gets hard links to that. A symbolic link would not do: a package
// is resolved from its real path, and must find the worktree's own workspace packages from there.

import {
  constants,
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { copyFile, mkdir, readlink, realpath, stat } from 'node:fs/promises'
import { dirname, isAbsolute, join, relative, resolve } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { foldersOf, isClear, isInside, statsOf } from './disk.ts'
import { fields, runGit } from './git.ts'
import { relocate } from './relocate.ts'

const INCLUDE = '.worktreeinclude'
/** Tools write to these in place. */
const CACHE = /(^|\/)node_modules\/\.(cache|vite|vite-temp|tmp)$/
const WRITTEN_IN_PLACE = /(^|\/)node_modules\/\.[^/]+$/
/** Launchers and editable installs, which hold the project's absolute path. */
export const NAMES_THE_PROJECT =
  /\/(\.bin|bin|Scripts)\/[^/]+$|\.(pth|egg-link)$|\/(__editable__|_editable_impl_)[^/]*\.py$/
const SMALL = 2 ** 18
const SLICE_MS = 10

type Entry = { path: string } & (
  | { kind: 'folder' | 'shared' | 'own' }
  | { kind: 'link'; target: string; isFolder: boolean }
  | { kind: 'script'; text: string; mode: number }
)

export const isInstalled = (top: string, path: string) =>
  /(^|\/)node_modules$/.test(path) || existsSync(join(top, path, 'pyvenv.cfg'))

export class Dependencies {
  readonly folder: string
  readonly #top: string
  readonly #signal: AbortSignal
  /** What each folder or file that is brought in consists of, a folder before its contents. */
  readonly #roots = new Map<string, Entry[]>()
  #turn: Promise<unknown> = Promise.resolve()
  #pauseAt = 0

  private constructor(top: string, folder: string, signal: AbortSignal) {
    this.#top = top
    this.folder = folder
    this.#signal = signal
  }

  static async copy(top: string, folder: string, signal: AbortSignal) {
    const copy = new Dependencies(top, folder, signal)
    const list = async (...flags: string[]) =>
      fields(await runGit(['ls-files', '-z', '--others', '--ignored', ...flags], { cwd: top, signal }))
    const ignored = new Set((await list('--exclude-standard', '--directory')).map((path) => path.replace(/\/$/, '')))
    const isIgnored = (path: string) => [path, ...foldersOf(path)].some((it) => ignored.has(it))
    const named = existsSync(join(top, INCLUDE)) ? await list(`--exclude-from=${INCLUDE}`) : []
    for (const path of [...[...ignored].filter((path) => isInstalled(top, path)), ...named.filter(isIgnored)]) {
      if (foldersOf(path).some((folder) => copy.#roots.has(folder))) continue
      await mkdir(dirname(join(folder, path)), { recursive: true, mode: 0o700 })
      copy.#roots.set(path, await copy.#take(join(top, path), path, ignored.has(path), []))
    }
    return copy
  }

  /** Gives the paths that it added. One worktree is filled at a time, so that the first workers can start. */
  bringInto(worktree: string) {
    const brought = this.#turn.then(() => this.#fill(worktree))
    this.#turn = Promise.allSettled([brought])
    return brought
  }

  /** Synchronous calls are several times quicker for many small files, so DSH is given its turn in between. */
  async #pause() {
    if (performance.now() < this.#pauseAt) return
    await nextTurn(undefined, { signal: this.#signal })
    this.#pauseAt = performance.now() + SLICE_MS
  }

  async #fill(worktree: string) {
    const roots = [...this.#roots].filter(([path]) => isClear(worktree, path) && !statsOf(join(worktree, path)))
    for (const [root, entries] of roots) {
      mkdirSync(dirname(join(worktree, root)), { recursive: true })
      for (const entry of entries) {
        await this.#pause()
        await this.#place(entry, worktree)
      }
    }
    return roots.map(([path]) => path)
  }

  /** `followed` holds the folders outside the project that links have led to on the way here. */
  async #take(source: string, path: string, isOwn: boolean, followed: string[]): Promise<Entry[]> {
    await this.#pause()
    const [stats, copy] = [statsOf(source), join(this.folder, path)]
    if (!stats || CACHE.test(path)) return []
    if (stats.isSymbolicLink()) return this.#takeLink(source, path, isOwn, followed)
    if (stats.isDirectory()) {
      mkdirSync(copy)
      const [entries, names]: [Entry[], string[]] = [[{ path, kind: 'folder' }], readdirSync(source)]
      for (const name of names.filter((name) => name !== '.git'))
        for (const entry of await this.#take(join(source, name), `${path}/${name}`, false, followed))
          entries.push(entry)
      return entries
    }
    if (!stats.isFile()) return []
    const text = NAMES_THE_PROJECT.test(path) && stats.size < SMALL ? readFileSync(source, 'utf8') : ''
    if (text.includes(this.#top) && !text.includes('\0')) return [{ path, kind: 'script', text, mode: stats.mode }]
    await (stats.size < SMALL ? copyFileSync : copyFile)(source, copy, constants.COPYFILE_FICLONE)
    // Python trusts its compiled files only while their sources keep their times.
    if (path.endsWith('.py')) utimesSync(copy, stats.atime, stats.mtime)
    return [{ path, kind: isOwn || WRITTEN_IN_PLACE.test(path) ? 'own' : 'shared' }]
  }

  /** A link into the project leads into the worktree. What one leads to elsewhere is copied, except an interpreter. */
  async #takeLink(source: string, path: string, isOwn: boolean, followed: string[]): Promise<Entry[]> {
    const given = await readlink(source)
    const [target, real] = [resolve(dirname(source), given), await realpath(source).catch(() => undefined)]
    if (!real) return []
    const isFolder = (await stat(real)).isDirectory()
    const link = (target: string): Entry[] => [{ path, kind: 'link', target, isFolder }]
    const inProject = [target, real].find((it) => isInside(this.#top, it))
    if (followed.some((folder) => isInside(folder, target)) && !isAbsolute(given)) return link(given)
    if (inProject && !isOwn) return link(relative(dirname(join(this.#top, path)), inProject) || '.')
    if (/\/bin\/(python|pypy)[^/]*$/.test(path)) return link(target)
    return followed.includes(real) ? [] : this.#take(real, path, isOwn, [...followed, real])
  }

  #place(entry: Entry, worktree: string) {
    const [copy, file] = [join(this.folder, entry.path), join(worktree, entry.path)]
    switch (entry.kind) {
      case 'folder':
        return mkdirSync(file)
      case 'link':
        // Any user of Windows may make a junction. Elsewhere the type is ignored.
        return symlinkSync(entry.target, file, entry.isFolder ? 'junction' : 'file')
      case 'script':
        return writeFileSync(file, launchable(relocate(entry.text, this.#top, worktree)), { mode: entry.mode })
      case 'shared':
        try {
          return linkSync(copy, file)
        } catch {
          // The file system has no hard links, or no more for this file.
        }
    }
    return copyFile(copy, file, constants.COPYFILE_FICLONE)
  }
}

/** A `#!` line takes neither a long path nor one with spaces. These lines are a command to sh and a string to Python. */
const launchable = (script: string) =>
  script.replace(/^#!(\/.*\/bin\/python[\d.]*)\n/, (_, python) => {
    return `#!/bin/sh\n'''exec' "${python.replace(/["$`\\]/g, '\\$&')}" "$0" "$@"\n' '''\n`
  })
