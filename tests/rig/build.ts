import { execFileSync } from 'node:child_process'
import { join, resolve } from 'node:path'
import { repository } from './paths.ts'

const build = (...args: string[]) =>
  execFileSync(join(repository, 'build.sh'), args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] })

/** The package under test: SWARM_TARBALL, or else this checkout, packed once. */
export function tarball(): string {
  process.env.SWARM_TARBALL ||= build('pack').trim().split('\n').at(-1)
  return resolve(process.env.SWARM_TARBALL!)
}

export const chromiumPath = () => process.env.SWARM_CHROMIUM || build('chromium').trim()

/** The paths of llama.cpp's server and of a small model. */
export const localModelPaths = () => build('local-model').trim().split('\n')

export function installHosts(hosts: { name: string }[]) {
  build('hosts', ...hosts.map((host) => host.name))
}
