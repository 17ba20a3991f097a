import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

export const WORDS = 'A message of about the usual length, with a finding and the reason for it. '.repeat(3)

/**
 * Lengthens a stored team to about this many messages, by repeating the facts of its last exchange: a message that the
 * lead waited on, the role's turn, and the reply. DSH must not be running.
 */
export function lengthenTeam(folder: string, messages: number) {
  const path = join(folder, 'journal.jsonl')
  const lines = readFileSync(path, 'utf8').trimEnd().split('\n')
  const entries = lines.slice(1).map((line) => JSON.parse(line))
  const [first, last] = ['sent', 'handed'].map((name) => entries.findLastIndex(({ fact }) => fact.team?.[name]))
  const exchange = entries.slice(first, last + 1)
  const stored = entries[last].fact.team.handed.message + 1
  for (let copy = 1; stored + 2 * copy <= messages; copy++) {
    const shift = { task: copy, message: 2 * copy, at: 1000 * copy }
    const renumber = (key: string, value: unknown) =>
      typeof value === 'number' && key in shift ? value + shift[key as keyof typeof shift] : value
    lines.push(...exchange.map((entry) => JSON.stringify(entry, renumber)))
  }
  writeFileSync(path, `${lines.join('\n')}\n`)
}
