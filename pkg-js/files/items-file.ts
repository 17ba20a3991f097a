import { isUtf8 } from 'node:buffer'
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding.js'
import type { FileText } from '../../generated/core.js'
import type { Workspace } from './workspace.ts'

export async function readItemsFile(
  workspace: Workspace,
  path: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<FileText> {
  const target = await workspace.resolve(path)
  const info = await workspace.fs.stat(target)
  if (info?.type !== 'file')
    throw new Error(`items_file ${path} is not a file. Check the path: it starts at ${workspace.cwd}.`)
  if ((info.size ?? 0) > maxBytes)
    throw new Error(`items_file ${path} is over the limit of ${maxBytes} bytes. Split it.`)
  const bytes = await workspace.fs.readBytes(target, signal, maxBytes)
  const isLegacy = !isUtf8(bytes) && !getBOMEncoding(bytes)
  return { text: legacyHookDecode(bytes, isLegacy ? 'gb18030' : 'utf-8'), isLegacy }
}
