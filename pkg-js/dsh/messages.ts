import { randomUUID } from 'node:crypto'
import { redact } from '../redact.ts'
import type { Block, Message } from './types.ts'

/** The source of the messages that we add to a session. DSH 0.2 ends a turn that has a plain `plugin` source. */
export const SOURCE = 'plugin:swarm'

export const blocks = (text: string): Block[] => [{ type: 'text', text }]

export const message = (text: string, source: Message['source']): Message => ({
  id: randomUUID(),
  role: 'user',
  content: blocks(text),
  source,
})

/** Whether the user typed it. A subagent's first prompt is from the `user` too, but came by no request. */
export const isTyped = ({ source }: Message) => source.kind === 'user' && source.rpcId !== undefined

/** Reasoning blocks have text too, and are left out. */
export const textOf = (content: readonly Block[] = []) =>
  content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('')

/** An error's text as it may be stored and shown. */
export const describe = (error: unknown) => redact(error instanceof Error ? error.message : String(error))

/** The text of a tool's result, which some releases wrap in a block of its own. */
export const resultOf = (content: readonly Block[] = []): string =>
  content.map((block) => block.text ?? resultOf(block.content)).join('')

export function codeOf(error: unknown) {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined
}
