// What workers' file tools did to the shared tree, kept in the run's folder so that it can be undone.

import { createHash } from 'node:crypto'
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readText, statsOf } from './disk.ts'

const LARGEST = 2 ** 25

/** One call's change to one file. A content is named by its hash, and is absent where there was no file. */
export interface ToolEdit {
  task: number
  /** Absolute, with no link in it. */
  file: string
  before?: string
  after?: string
}

export const contentPath = (run: string, hash: string) => join(run, 'edits', 'contents', hash)
const logOf = (run: string) => join(run, 'edits', 'tools.jsonl')

/** Gives the hash of what the file holds now. Throws if that cannot be kept. */
export function keepContent(run: string, file: string) {
  const stats = statsOf(file)
  if (!stats) return undefined
  if (!stats.isFile() || stats.size > LARGEST) throw new Error(`${file} is too large to keep.`)
  const content = readFileSync(file)
  const hash = createHash('sha256').update(content).digest('hex')
  mkdirSync(contentPath(run, ''), { recursive: true, mode: 0o700 })
  const kept = contentPath(run, hash)
  if (!existsSync(kept) || statsOf(kept)?.size !== content.length) writeFileSync(kept, content, { mode: 0o600 })
  return hash
}

/** Each record begins a line, so one that a crash cut short spoils no other. */
export const recordToolEdit = (run: string, edit: ToolEdit) =>
  appendFileSync(logOf(run), `\n${JSON.stringify(edit)}`, { mode: 0o600 })

export const toolEditsOf = (run: string) =>
  (readText(logOf(run)) ?? '').split('\n').flatMap((line): ToolEdit[] => {
    try {
      return [JSON.parse(line)]
    } catch {
      return []
    }
  })
