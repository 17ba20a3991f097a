// The user's repository. It is only ever read, and only by commands that run no filter or hook.

import type { Stats } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { hostError } from '../../generated/core.js'
import { describe } from '../dsh/messages.ts'
import { filesBelow } from './disk.ts'
import { entries, line, runGit, SUBMODULE } from './git.ts'

export interface Repository {
  /** The top of the working tree. */
  top: string
  /** The workspace's path below that, with its final slash. */
  prefix: string
  commonDir: string
  objectFormat: string
  excludesFile: string
}

export async function findRepository(workspace: string): Promise<Repository> {
  const cwd = await realpath(workspace)
  const asked = ['--show-toplevel', '--show-prefix', '--git-common-dir', '--show-object-format']
  const [top, prefix, commonDir, objectFormat] = await runGit(['rev-parse', '--path-format=absolute', ...asked], {
    cwd,
  }).then(
    (result) => line(result).split('\n'),
    (error) => Promise.reject(hostError({ noRepository: describe(error) })),
  )
  const excludesFile = line(await runGit(['config', '--path', 'core.excludesFile'], { cwd, allow: [1] }))
  return { top: resolve(top), prefix, commonDir, objectFormat, excludesFile }
}

export async function resolveName({ top }: Repository, name: string) {
  return line(await runGit(['rev-parse', '--quiet', '--verify', name], { cwd: top, allow: [1] })) || undefined
}

/** In the form of a packed-refs file. */
export async function listRefs({ top }: Repository) {
  const asked = ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/tags', 'refs/remotes']
  return (await runGit(asked, { cwd: top })).output
}

/** The files below `folder` that exist and that git does not ignore, and the commit of each submodule. */
export async function listFiles(folder: string, signal?: AbortSignal) {
  const asked = ['ls-files', '-z', '--stage', '--cached', '--others', '--exclude-standard']
  const [files, submodules, look] = [new Map<string, Stats>(), new Map<string, string>(), filesBelow(folder)]
  for (const [at, { mode, id, path }] of entries(await runGit(asked, { cwd: folder, signal })).entries()) {
    if (at % 1000 === 999) await nextTurn(undefined, { signal })
    const stats = look(path)
    if (stats) files.set(path, stats)
    else if (mode === SUBMODULE) submodules.set(path, id)
  }
  return { files, submodules }
}
