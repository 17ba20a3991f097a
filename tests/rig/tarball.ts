import { execFileSync } from 'node:child_process'
import { join, resolve } from 'node:path'
import { repository } from './paths.ts'

/** The package under test: SWARM_TARBALL, or else this checkout, packed once. */
export function tarball(): string {
  process.env.SWARM_TARBALL ||= execFileSync(join(repository, 'build.sh'), ['pack'], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  })
    .trim()
    .split('\n')
    .at(-1)
  return resolve(process.env.SWARM_TARBALL!)
}
