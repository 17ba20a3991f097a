import { createHash } from 'node:crypto'
import { hostError, type Output, outputRefusal } from '../../generated/core.js'
import type { Core } from '../core.ts'
import type { WriteIntent } from '../dsh/types.ts'
import type { Workspace } from './workspace.ts'

/** DSH writes a file from one string. */
const MOST_BYTES = 200_000_000

const sha256 = (content: Uint8Array) => createHash('sha256').update(content).digest('hex')

export async function gather(pieces: AsyncIterable<Uint8Array>) {
  const [hash, decoder] = [createHash('sha256'), new TextDecoder('utf-8', { ignoreBOM: true })]
  let [content, bytes] = ['', 0]
  for await (const piece of pieces) {
    bytes += piece.length
    if (bytes > MOST_BYTES) throw hostError({ outputTooLarge: MOST_BYTES })
    hash.update(piece)
    content += decoder.decode(piece)
  }
  return { content, sha256: hash.digest('hex') }
}

/** Throws unless the file may be written. The intent makes DSH refuse the write if the file changes meanwhile. */
export async function claim(core: Core, workspace: Workspace, output: Output) {
  const { fs, isReadOnly } = workspace
  const target = await workspace.resolve(output.path)
  const isOutside = !(await workspace.holds(target))
  const info = isOutside ? undefined : await fs.stat(target)
  const mayBeOwn = info?.type === 'file' && output.own.length > 0
  const found = mayBeOwn ? sha256(await fs.readBytes(target, undefined, (info.size ?? 2 ** 30) + 1)) : undefined
  const place = { isOutside, isReadOnly, isTaken: Boolean(info), sha256: found }
  const refusal = core.ask(() => outputRefusal(output, place))
  if (refusal) throw new Error(refusal)
  const intent: WriteIntent = info ? { kind: 'replaceIfVersion', version: info.version } : { kind: 'createIfAbsent' }
  return { target, intent }
}

export async function writeOutput(core: Core, workspace: Workspace, output: Output, content: string) {
  const { target, intent } = await claim(core, workspace, output)
  await workspace.fs.writeText(target, content, intent, undefined, workspace.policy)
  return target.displayPath
}
