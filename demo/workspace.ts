import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { repository } from '../tests/rig/paths.ts'

/** The repository's tracked text files, by path. The demo works on a copy, so that no model can change the checkout. */
export function trackedFiles(): Record<string, string> {
  const paths = execFileSync('git', ['ls-files', '-z'], { cwd: repository, encoding: 'utf8' }).split('\0')
  return Object.fromEntries(
    paths
      .filter((path) => path && existsSync(join(repository, path)))
      .map((path) => [path, readFileSync(join(repository, path), 'utf8')])
      .filter(([, text]) => !text.includes('\0')),
  )
}
