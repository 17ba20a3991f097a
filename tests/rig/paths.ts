import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

export const repository = join(import.meta.dirname, '../..')

export const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'dsh-swarm-wasm')

/** The core built with `--features forced-panic`, by `./build.sh test`. */
export const forcedPanicWasm = join(repository, 'target/forced-panic/core_bg.wasm')

export const remove = (path: string) => rmSync(path, { recursive: true, force: true, maxRetries: 5 })

/**
 * The folder for throw-away homes, shared with child processes and removed when the process that made it exits.
 * It is not under /tmp, where DSH's sandbox allows every write.
 */
export function scratch(): string {
  if (!process.env.SWARM_SCRATCH) {
    const parent = cache.startsWith('/tmp/') ? '/var/tmp' : join(cache, 'scratch')
    mkdirSync(parent, { recursive: true })
    const folder = realpathSync(mkdtempSync(join(parent, 'run-')))
    process.env.SWARM_SCRATCH = folder
    process.once('exit', () => remove(folder))
  }
  return process.env.SWARM_SCRATCH
}
