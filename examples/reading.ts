import type { Request, Script } from '../tests/model/types.ts'
import { call, promptsOf, toolResultsOf } from '../tests/rig/scripts.ts'

export interface Line {
  number: number
  text: string
}

/** A scripted worker that reads the Rust file which its prompt names, and answers from what it read. */
export const reading =
  (answer: (lines: Line[], path: string, request: Request) => string): Script =>
  (request) => {
    const path =
      promptsOf(request)
        .join('\n')
        .match(/\S+\.rs\b/)?.[0]
        .replace(/^.*>/, '') ?? ''
    const listing = toolResultsOf(request).at(0)
    if (!listing) return call('read', { file_path: path })
    const lines = [...listing.matchAll(/^(\d+): (.*)$/gm)].map(([, number, text]) => ({ number: Number(number), text }))
    return answer(lines, path, request)
  }

export const casts = (lines: Line[]) => lines.filter(({ text }) => / as (u\d+|usize|f64|Millis)\b/.test(text))
