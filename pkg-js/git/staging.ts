// The file operations of a merge. The core says which comes next. Each one that replaces a file is synchronous, so
// that nothing in this process comes between looking at the file and replacing it.

import { createHash } from 'node:crypto'
import {
  chmodSync,
  copyFileSync,
  linkSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Blob, FileChange } from '../../generated/core.js'
import { foldersOf, isClear, remove, statsOf } from './disk.ts'
import { EXECUTABLE, LINK } from './git.ts'
import type { Snapshots } from './snapshots.ts'

/** Windows lets few users make links, so git checks one out as a file that holds the link's text. */
const HAS_LINKS = process.platform !== 'win32'

export class Staging {
  readonly #snapshots: Snapshots
  readonly #top: string
  /** In the workspace, since a rename cannot leave its file system. It exists only during a merge. */
  readonly #folder: string

  constructor(snapshots: Snapshots, name: string) {
    const { top, prefix } = snapshots.repository
    this.#snapshots = snapshots
    this.#top = top
    this.#folder = join(top, prefix, name)
  }

  inspect(changes: FileChange[]) {
    return pathsWhere(changes, ({ path, before }) => !this.#holds(path, before))
  }

  async stage(changes: FileChange[]) {
    const contents = await this.#snapshots.read(changes.flatMap(({ after }) => after?.id ?? []))
    mkdirSync(this.#folder)
    writeFileSync(join(this.#folder, '.gitignore'), '*\n')
    for (const [slot, { after }] of changes.entries()) {
      if (after) write(this.#draft(slot), after, contents)
      await nextTurn()
    }
  }

  /** Returns false, with nothing done, if the file is not as expected. */
  swap(slot: number, { path, before, after }: FileChange) {
    const [file, draft, kept] = [join(this.#top, path), this.#draft(slot), this.#kept(slot)]
    if (!this.#holds(path, before)) return false
    if (!after) {
      renameSync(file, kept)
      this.#prune(path)
      return true
    }
    if (before) {
      keepPermissions(file, draft, before, after)
      keep(file, kept)
      if (!this.#holds(path, before)) return false
    } else mkdirSync(dirname(file), { recursive: true })
    renameSync(draft, file)
    return true
  }

  /** A program that had a file open as it was swapped has written to the kept one. */
  verify(changes: FileChange[]) {
    return pathsWhere(changes, ({ before }, slot) => Boolean(before) && !isBlob(this.#kept(slot), before))
  }

  /** Returns false if the file has been edited since its swap. It may be called again after a crash. */
  async restore(slot: number, { path, before, after }: FileChange) {
    const [file, draft, kept] = [join(this.#top, path), this.#draft(slot), this.#kept(slot)]
    const isUntouched = after ? statsOf(draft) : statsOf(this.#folder) && !statsOf(kept)
    if (isUntouched || this.#holds(path, before)) {
      if (!before) this.#prune(path)
      return true
    }
    // `git clean` may have removed the folder since a crash.
    mkdirSync(this.#folder, { recursive: true })
    if (before && !statsOf(kept)) write(kept, before, await this.#snapshots.read([before.id]))
    if (!this.#holds(path, after)) return false
    mkdirSync(dirname(file), { recursive: true })
    if (before) renameSync(kept, file)
    else {
      renameSync(file, draft)
      this.#prune(path)
    }
    return true
  }

  clean() {
    return remove(this.#folder)
  }

  #holds(path: string, blob: Blob | undefined) {
    return isClear(this.#top, path) && isBlob(join(this.#top, path), blob)
  }

  /** Removes the folders that the file has left empty. */
  #prune(path: string) {
    const below = foldersOf(path).filter((folder) => folder.length >= this.#snapshots.repository.prefix.length)
    try {
      for (const folder of below.reverse()) rmdirSync(join(this.#top, folder))
    } catch {}
  }

  #draft(slot: number) {
    return join(this.#folder, `${slot}.new`)
  }

  #kept(slot: number) {
    return join(this.#folder, `${slot}.old`)
  }
}

async function pathsWhere(changes: FileChange[], test: (change: FileChange, slot: number) => boolean) {
  const paths: string[] = []
  for (const [slot, change] of changes.entries()) {
    if (test(change, slot)) paths.push(change.path)
    await nextTurn()
  }
  return paths
}

/** Without a blob, whether nothing is there. */
function isBlob(file: string, blob: Blob | undefined) {
  const stats = statsOf(file)
  if (!stats || !blob) return !stats && !blob
  const isLink = stats.isSymbolicLink()
  if (!(isLink || stats.isFile()) || (HAS_LINKS && isLink !== (blob.mode === LINK))) return false
  const content = isLink ? readlinkSync(file, 'buffer') : readFileSync(file)
  const hash = createHash(blob.id.length === 40 ? 'sha1' : 'sha256')
  return hash.update(`blob ${content.length}\0`).update(content).digest('hex') === blob.id
}

function write(file: string, { mode, id }: Blob, contents: Map<string, Buffer>) {
  const content = contents.get(id) as Buffer
  if (mode === LINK && HAS_LINKS) symlinkSync(content, file)
  else writeFileSync(file, content, { flag: 'wx', mode: mode === EXECUTABLE ? 0o777 : 0o666 })
}

/** Git knows only the executable bit, and the user's other permissions must survive. */
function keepPermissions(file: string, draft: string, before: Blob, after: Blob) {
  const old = statsOf(file)
  if (!old?.isFile() || !statsOf(draft)?.isFile()) return
  const changed = (old.mode & 0o666) | (after.mode === EXECUTABLE ? (old.mode & 0o444) >> 2 : 0)
  chmodSync(draft, before.mode === after.mode ? old.mode & 0o777 : changed)
}

/** A hard link also catches what is written to the file later. Some file systems have none. */
function keep(file: string, kept: string) {
  rmSync(kept, { force: true })
  if (statsOf(file)?.isSymbolicLink()) return symlinkSync(readlinkSync(file, 'buffer'), kept)
  try {
    linkSync(file, kept)
  } catch {
    copyFileSync(file, kept)
  }
}
