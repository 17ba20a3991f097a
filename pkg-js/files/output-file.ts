import { createHash, randomUUID, subtle } from 'node:crypto'
import { open, rename, rm } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { hostError, type Output, outputRefusal, type Place } from '../../generated/core.js'
import type { Core } from '../core.ts'
import type { FileTarget, WriteIntent } from '../dsh/types.ts'
import type { Store } from '../store/store.ts'
import { inThread, isWorkbook } from './tables.ts'
import type { Workspace } from './workspace.ts'

/** A file is held in memory until it is written. */
const MOST_BYTES = 200_000_000

/** It takes DSH too long to write a text that is larger. */
const TEXT_BYTES = 8_000_000

const sha256 = async (content: Uint8Array) =>
  Buffer.from(await subtle.digest('SHA-256', content as Uint8Array<ArrayBuffer>)).toString('hex')

const textOf = (pieces: Uint8Array[]) => Buffer.concat(pieces).toString()

export async function gather(path: string, pieces: AsyncIterable<Uint8Array>) {
  const [hash, content] = [createHash('sha256'), [] as Uint8Array[]]
  let bytes = 0
  for await (const piece of pieces) {
    bytes += piece.length
    if (bytes > MOST_BYTES) throw hostError({ outputTooLarge: MOST_BYTES })
    hash.update(piece)
    content.push(piece)
  }
  if (!isWorkbook(path)) return { content, sha256: hash.digest('hex') }
  const workbook = await inThread({ write: content })
  return { content: workbook, sha256: await sha256(workbook[0]) }
}

async function look(workspace: Workspace, path: string) {
  const { fs, isReadOnly } = workspace
  const target = await workspace.resolve(path)
  const isOutside = !(await workspace.holds(target))
  const info = isOutside ? undefined : await fs.stat(target)
  const mayBeOwn = info?.type === 'file' && (info.size ?? 0) <= MOST_BYTES
  const found = mayBeOwn ? await sha256(await fs.readBytes(target, undefined, MOST_BYTES + 1)) : undefined
  return { target, info, place: { isOutside, isReadOnly, isTaken: Boolean(info), isInput: false, sha256: found } }
}

/** There is a file that the run may not replace. */
export class OutputTaken extends Error {
  readonly path: string

  constructor(refusal: Error, path: string) {
    super(refusal.message)
    Object.assign(this, refusal)
    this.path = path
  }
}

function allow(core: Core, output: Output, place: Place) {
  const refusal = core.ask(() => outputRefusal(output, place))
  if (refusal) throw place.isTaken ? new OutputTaken(refusal, output.path) : refusal
}

/** Throws unless a run may write the file. One that an earlier run left there becomes its own. */
export async function reserve(core: Core, workspace: Workspace, store: Store, output: Output, input?: string) {
  const { target, place } = await look(workspace, output.path)
  const isThere = async (path?: string) => !!path && (await workspace.resolve(path)).targetKey === target.targetKey
  const found = place.sha256
  for (const { id } of found && !output.replacesAny && !output.own.includes(found) ? await store.newestFirst() : []) {
    const run = await store.read(id)
    if (!found || !(await isThere(core.ask(() => run?.leftFor(output, found))))) continue
    output.own.push(found)
    break
  }
  allow(core, output, { ...place, isInput: await isThere(input) })
}

/** Throws unless the file may be written. The intent makes DSH refuse the write if the file changes meanwhile. */
async function claim(core: Core, workspace: Workspace, output: Output) {
  const { target, info, place } = await look(workspace, output.path)
  allow(core, output, place)
  const intent: WriteIntent = info ? { kind: 'replaceIfVersion', version: info.version } : { kind: 'createIfAbsent' }
  return { target, intent }
}

export async function writeOutput(core: Core, workspace: Workspace, output: Output, content: Uint8Array[]) {
  const { target, intent } = await claim(core, workspace, output)
  const isText = !isWorkbook(output.path)
  const isSmallText = isText && content.reduce((bytes, piece) => bytes + piece.length, 0) <= TEXT_BYTES
  if (isSmallText || !(await writeBytes(workspace, target, content, () => claim(core, workspace, output)))) {
    if (!isText) throw hostError('remoteFiles')
    await workspace.fs.writeText(target, textOf(content), intent, undefined, workspace.policy)
  }
  return target.displayPath
}

/**
 * DSH writes only text. So it creates a draft beside the file, which its sandbox must allow, and only that very file is
 * then filled with the bytes and renamed. Gives false if the draft is not on this machine.
 */
async function writeBytes(
  workspace: Workspace,
  target: FileTarget,
  bytes: Uint8Array[],
  recheck: () => Promise<unknown>,
) {
  const { fs, policy } = workspace
  const [path, mark] = [fs.processPath(target), randomUUID()]
  const draft = join(dirname(path), `.${basename(path)}.${mark.slice(0, 8)}.part`)
  await fs.writeText(await workspace.resolve(draft), mark, { kind: 'createIfAbsent' }, undefined, policy)
  // One handle both reads the mark and writes, so a link that takes the draft's place in between leads nowhere.
  const file = await open(draft, 'r+').catch(() => undefined)
  try {
    const { buffer, bytesRead } = (await file?.read(Buffer.alloc(mark.length), { position: 0 })) ?? {}
    if (!file || buffer?.toString('utf8', 0, bytesRead) !== mark) return false
    await file.truncate()
    for (const piece of bytes) await file.writeFile(piece)
    await file.close()
    await recheck()
    await rename(draft, path)
    return true
  } finally {
    await file?.close()
    await rm(draft, { force: true })
  }
}
