import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { lstatSync, readdirSync, readFileSync } from 'node:fs'
import { join, relative } from 'node:path'

const SETTINGS = ['user.name=Test', 'user.email=test@example.com', 'core.quotePath=false', 'maintenance.auto=false']

export const git = (cwd: string, ...args: string[]) =>
  execFileSync('git', [...SETTINGS.flatMap((it) => ['-c', it]), ...args], { cwd, encoding: 'utf8', stdio: 'pipe' })

export const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)))
    .sort()

/** Changes if any file in the folder is added, removed, written to or only touched. */
export const fingerprint = (folder: string) =>
  filesIn(folder).map((path) => {
    const file = join(folder, path)
    return `${path} ${lstatSync(file).mtimeMs} ${createHash('sha1').update(readFileSync(file)).digest('hex')}`
  })
