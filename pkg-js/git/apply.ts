// Brings the user's files from one tree to another. Each file is replaced in one step, and one that is already there is
// passed over, so an apply that a crash cut short can simply be run again.

import { createHash } from 'node:crypto'
import {
  chmod,
  lstat,
  mkdir,
  readdir,
  readFile,
  readlink,
  realpath,
  rename,
  rm,
  rmdir,
  symlink,
  writeFile,
} from 'node:fs/promises'
import { basename, dirname, join, relative, sep } from 'node:path'
import { fields } from './git.ts'
import type { Repository } from './repository.ts'

const [ABSENT, EXECUTABLE, LINK, SUBMODULE] = ['000000', '100755', '120000', '160000']

export interface Change {
  path: string
  mode: string
  from: string
  to: string
}

export async function changesBetween(repository: Repository, from: string, to: string): Promise<Change[]> {
  const raw = fields(await repository.git(['diff-tree', '-r', '-z', '--no-renames', from, to]))
  const changes = raw.flatMap((header, at) => {
    const [oldMode, mode, from, to] = header.slice(1).split(' ')
    return at % 2 === 0 && oldMode !== SUBMODULE && mode !== SUBMODULE ? [{ path: raw[at + 1], mode, from, to }] : []
  })
  // A file may give way to a folder of its name, or the other way round.
  return [...changes.filter(({ mode }) => mode === ABSENT), ...changes.filter(({ mode }) => mode !== ABSENT)]
}

/** The git id of what is at a path: zeros for nothing, or for a folder that the changes will empty. */
async function idAt(path: string, like: string, deleted: Set<string>) {
  const stats = await lstat(path).catch(() => undefined)
  const inside = stats?.isDirectory() ? await readdir(path, { recursive: true, withFileTypes: true }) : []
  if (inside.some((entry) => !entry.isDirectory() && !deleted.has(join(entry.parentPath, entry.name)))) return 'folder'
  if (!stats || stats.isDirectory()) return '0'.repeat(like.length)
  const content = stats.isSymbolicLink() ? await readlink(path, 'buffer') : await readFile(path)
  return createHash(like.length === 40 ? 'sha1' : 'sha256')
    .update(`blob ${content.length}\0`)
    .update(content)
    .digest('hex')
}

/** Whether a write to this path stays inside `root`, whatever links lie on the way. */
async function staysInside(root: string, path: string): Promise<boolean> {
  const real = await realpath(dirname(path)).catch(() => undefined)
  return real ? relative(root, real).split(sep)[0] !== '..' : staysInside(root, dirname(path))
}

/** The paths that may not be written: outside `root`, or holding what neither tree has, such as a fresh edit. */
export async function obstacles({ top }: Repository, changes: Change[], root: string) {
  const deleted = new Set(changes.filter(({ mode }) => mode === ABSENT).map(({ path }) => join(top, path)))
  const blocked: string[] = []
  for (const { path, from, to } of changes) {
    const file = join(top, path)
    if (!(await staysInside(root, file)) || ![from, to].includes(await idAt(file, from, deleted))) blocked.push(path)
  }
  return blocked
}

export async function apply(repository: Repository, changes: Change[]) {
  for (const { path, mode, to } of changes) {
    const file = join(repository.top, path)
    if (mode === ABSENT) await remove(file, repository.top)
    else await replace(file, mode, (await repository.git(['cat-file', 'blob', to])).output)
  }
}

async function remove(file: string, top: string) {
  if ((await lstat(file).catch(() => undefined))?.isDirectory() === false) await rm(file)
  const isRemoved = (folder: string) =>
    rmdir(folder).then(
      () => true,
      () => false,
    )
  for (let folder = dirname(file); folder !== top && (await isRemoved(folder)); ) folder = dirname(folder)
}

async function replace(file: string, mode: string, content: Buffer) {
  const draft = join(dirname(file), `.${basename(file).slice(0, 60)}.swarm`)
  const old = await lstat(file).catch(() => undefined)
  await mkdir(dirname(file), { recursive: true })
  await rm(draft, { force: true })
  if (mode === LINK) await symlink(content, draft)
  else await writeFile(draft, content, { flag: 'wx', mode: mode === EXECUTABLE ? 0o777 : 0o666 })
  // Git knows only the executable bit, and the user's other permissions must survive.
  if (mode !== LINK && old?.isFile())
    await chmod(draft, (old.mode & 0o666) | (mode === EXECUTABLE ? (old.mode & 0o444) >> 2 : 0))
  await rename(draft, file)
}
