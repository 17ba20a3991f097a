import { execFile } from 'node:child_process'

export interface GitOptions {
  cwd: string
  env?: Record<string, string>
  input?: Buffer | string
  /** Exit codes other than 0 that are answers rather than errors. */
  allow?: number[]
}

/** Git runs outside DSH's sandbox, so no setting may make it start another program. */
const NO_PROGRAMS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false']

export function runGit(args: string[], { cwd, env, input, allow = [] }: GitOptions) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'))
  const options = {
    cwd,
    env: { ...Object.fromEntries(inherited), LC_ALL: 'C', GIT_OPTIONAL_LOCKS: '0', GIT_NO_LAZY_FETCH: '1', ...env },
    encoding: 'buffer' as const,
    maxBuffer: Number.POSITIVE_INFINITY,
  }
  return new Promise<{ output: Buffer; code: number }>((resolve, reject) => {
    const child = execFile(
      'git',
      [...NO_PROGRAMS.flatMap((it) => ['-c', it]), ...args],
      options,
      (error, output, errors) => {
        const code = error ? Number(error.code) : 0
        if (code === 0 || allow.includes(code)) resolve({ output, code })
        else reject(new Error(errors.toString().trim() || error?.message))
      },
    )
    // Git may exit before it has read its input.
    child.stdin?.on('error', () => {}).end(input)
  })
}

export const line = ({ output }: { output: Buffer }) => output.toString().trimEnd()

/** For output with -z. */
export const fields = ({ output }: { output: Buffer }) => output.toString().split('\0').slice(0, -1)
