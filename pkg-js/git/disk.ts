import { lstatSync, readFileSync } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, isAbsolute, join, relative, sep } from 'node:path'
import { codeOf } from '../dsh/messages.ts'

function unlessMissing<T>(read: () => T) {
  try {
    return read()
  } catch (error) {
    if (!['ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '')) throw error
  }
}

export const statsOf = (path: string) => unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }))

export const readText = (path: string) => unlessMissing(() => readFileSync(path, 'utf8'))

export const readJson = <T>(path: string): T | undefined => JSON.parse(readText(path) ?? 'null') ?? undefined

/** A crash leaves the old content or the new one. */
export async function writeWhole(path: string, content: string | Buffer) {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 })
  await writeFile(`${path}.part`, content, { mode: 0o600, flush: true })
  await rename(`${path}.part`, path)
}

export const writeJson = (path: string, value: object) => writeWhole(path, JSON.stringify(value))

export const remove = (path: string) => rm(path, { recursive: true, force: true, maxRetries: 5 })

export const isInside = (top: string, path: string) =>
  relative(top, path).split(sep)[0] !== '..' && !isAbsolute(relative(top, path))

/** The folders on the way to a path as git writes it, outermost first. */
export const foldersOf = (path: string) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))

/** Whether only folders lie on the way to a path. A link could lead out of `top`, or into .git. */
export const isClear = (top: string, path: string) =>
  foldersOf(path).every((folder) => statsOf(join(top, folder))?.isDirectory() ?? true)

/** Looks at files as git does: one that lies behind a link is not there. */
export function filesBelow(top: string) {
  const folders = new Map<string, boolean>()
  const isFolder = (folder: string) => {
    if (!folders.has(folder)) folders.set(folder, statsOf(join(top, folder))?.isDirectory() ?? false)
    return folders.get(folder)
  }
  return (path: string) => {
    const stats = foldersOf(path).every(isFolder) ? statsOf(join(top, path)) : undefined
    return stats?.isFile() || stats?.isSymbolicLink() ? stats : undefined
  }
}
