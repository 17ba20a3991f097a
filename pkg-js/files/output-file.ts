import { createHash } from 'node:crypto'
import type { Output } from '../../generated/core.js'
import type { WriteIntent } from '../dsh/types.ts'
import type { Workspace } from './workspace.ts'

export const sha256 = (content: string | Uint8Array) => createHash('sha256').update(content).digest('hex')

/** Throws unless the file may be written. The intent makes DSH refuse the write if the file changes meanwhile. */
export async function claim(workspace: Workspace, { path, own }: Output) {
  const { fs } = workspace
  const target = await workspace.resolve(path)
  if (!(await workspace.holds(target)))
    throw new Error(`output_file ${path} is outside the workspace. Name one inside.`)
  if (workspace.policy?.mode === 'read-only') throw new Error('This session is read-only, so leave out output_file.')
  const info = await fs.stat(target)
  const mayBeOwn = info?.type === 'file' && own.length > 0
  if (info && !(mayBeOwn && own.includes(sha256(await fs.readBytes(target, undefined, (info.size ?? 2 ** 30) + 1))))) {
    throw new Error(
      `output_file ${path} exists${mayBeOwn ? ' and was changed' : ''}, and is never overwritten. Name a new file.`,
    )
  }
  const intent: WriteIntent = info ? { kind: 'replaceIfVersion', version: info.version } : { kind: 'createIfAbsent' }
  return { target, intent }
}

export async function writeOutput(workspace: Workspace, output: Output, content: string) {
  const { target, intent } = await claim(workspace, output)
  await workspace.fs.writeText(target, content, intent, undefined, workspace.policy)
  return target.displayPath
}
