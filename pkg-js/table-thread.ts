// The thread for one large item file or one workbook. It has a core of its own, whose memory goes when it ends.

import { readFileSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { hostError, initSync, readTable } from '../generated/core.js'
import { describe } from './dsh/messages.ts'
import { isWorkbook, type Job, type Reading } from './files/tables.ts'

async function read({ name, file, columns, maxItems }: Reading) {
  initSync({ module: readFileSync(new URL('./core.wasm', import.meta.url)) })
  if (!isWorkbook(name)) return readTable(name, file, undefined, columns, maxItems)
  const { firstSheet } = await import('./files/read-workbook.ts')
  const { sheet, csv } = await firstSheet(file.bytes, columns).catch((error) => {
    throw hostError({ badWorkbook: { name, problem: describe(error).slice(0, 200) } })
  })
  return readTable(name, { bytes: Buffer.from(csv) }, sheet, columns, maxItems)
}

const write = async (lines: string) => [
  new Uint8Array(await (await import('./files/write-workbook.ts')).workbookOf(lines)),
]

const job: Job = workerData
const pieces = await ('read' in job ? read(job.read) : write(Buffer.concat(job.write).toString()))
parentPort?.postMessage(
  pieces,
  pieces.map(({ buffer }) => buffer as ArrayBuffer),
)
