import { execFile } from 'node:child_process'
import { dirname } from 'node:path'

export interface GitOptions {
  cwd: string
  env?: Record<string, string>
  input?: Buffer | string
  /** Exit codes other than 0 that are answers rather than errors. */
  allow?: number[]
  signal?: AbortSignal
}

export interface GitResult {
  output: Buffer
  code: number
}

/** Git runs outside DSH's sandbox, so no setting may make it start another program. */
const NO_PROGRAMS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false']
const SETTINGS = [...NO_PROGRAMS, 'core.longpaths=true'].flatMap((setting) => ['-c', setting])

export function runGit(args: string[], { cwd, env, input, allow = [], signal }: GitOptions) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'))
  const options = {
    // A program is looked up in the working folder on Windows, and wherever PATH has a relative entry. So git must
    // not start in a folder that an agent can write to.
    cwd: dirname(process.execPath),
    env: { ...Object.fromEntries(inherited), LC_ALL: 'C', GIT_OPTIONAL_LOCKS: '0', GIT_NO_LAZY_FETCH: '1', ...env },
    encoding: 'buffer' as const,
    maxBuffer: Number.POSITIVE_INFINITY,
    windowsHide: true,
    signal,
  }
  return new Promise<GitResult>((resolve, reject) => {
    signal?.throwIfAborted()
    const child = execFile('git', ['-C', cwd, ...SETTINGS, ...args], options, (error, output, errors) => {
      const code = error ? error.code : 0
      if (code === 0 || (typeof code === 'number' && allow.includes(code))) resolve({ output, code })
      else reject(new Error(errors.toString().trim() || error?.message))
    })
    // Git may exit before it has read its input.
    child.stdin?.on('error', () => {}).end(input)
  })
}

export const line = ({ output }: GitResult) => output.toString().trimEnd()

/** For output with -z. */
export const fields = ({ output }: GitResult) => output.toString().split('\0').slice(0, -1)

/** For input with -z. */
export const joined = (paths: string[]) => paths.map((path) => `${path}\0`).join('')

export const [EXECUTABLE, LINK, SUBMODULE] = ['100755', '120000', '160000']

/** Reads `ls-files --stage -z`. An untracked file has no mode or id. */
export const entries = (result: GitResult) =>
  fields(result).map((field) => {
    const [, mode, id, path = field] = field.match(/^(\d{6}) ([0-9a-f]+) \d\t(.*)/s) ?? []
    return { mode, id, path }
  })
