import { blocks } from '../dsh/messages.ts'
import type { Tool, ToolCall } from '../dsh/types.ts'

export const textOutput: Tool['output'] = { schema: { type: 'string' }, render: (_args, text) => blocks(text) }

export function callerOf({ agent, name }: ToolCall) {
  if (!agent) throw new Error(`${name} must be called by an agent.`)
  return agent
}
