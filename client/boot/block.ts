import type { CallBlock, Content } from '../dsh.ts'

const textOf = (content: Content[] = []): string => content.map((it) => it.text ?? textOf(it.content)).join('')

/** Nothing until the call has returned. */
export const resultOf = (block: CallBlock) => (block.kind ? textOf(block.content) : undefined)

export const rawArgumentsOf = (block: CallBlock) => block.argsRaw ?? block.call?.argsRaw

export const argumentsOf = (block: CallBlock) => objectIn(rawArgumentsOf(block))

export function objectIn(json = ''): Record<string, unknown> {
  try {
    return Object(JSON.parse(json))
  } catch {
    return {}
  }
}
