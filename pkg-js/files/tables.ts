// Item files and workbooks. What could take long is done in a thread, so that DSH does not wait for it.

import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { type ItemFile, readTable } from '../../generated/core.js'
import type { Core } from '../core.ts'

/** A file up to this size is read in less time than a thread takes to start. */
const SMALL_BYTES = 300_000

export interface Reading {
  name: string
  file: ItemFile
  columns: string[]
  maxItems: number
}

/** `write` has a line of JSON for each row, and perhaps a last one for the synthesis. */
export type Job = { read: Reading } | { write: Uint8Array[] }

export const isWorkbook = (path: string) => /\.xlsx$/i.test(path)

export async function inThread(job: Job, signal?: AbortSignal): Promise<Uint8Array[]> {
  const thread = new Worker(new URL('./table-thread.js', import.meta.url), { execArgv: [], workerData: job })
  try {
    return (await once(thread, 'message', { signal }))[0]
  } finally {
    void thread.terminate()
  }
}

/** The pieces for `BatchCall.addRows`. */
export async function readRows(core: Core, read: Reading, signal: AbortSignal) {
  const { name, file, columns, maxItems } = read
  if (isWorkbook(name) || file.bytes.length > SMALL_BYTES) return inThread({ read }, signal)
  return core.ask(() => readTable(name, file, undefined, columns, maxItems))
}
