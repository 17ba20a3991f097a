import { type Block, blocksOf, textOf } from './content.ts'
import type { Message, Protocol } from './types.ts'

const FINISH = {
  stop: 'end_turn',
  'tool-calls': 'tool_use',
  'max-tokens': 'max_tokens',
  'no-resource': 'insufficient_system_resource',
}

const event = (type: string, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`

/** This protocol merges neighbouring user messages and tool results into one message; part them again. */
function readMessage({ role, content }: { role: Message['role']; content: string | Block[] }): Message[] {
  const blocks = blocksOf(content)
  if (role === 'user') {
    return blocks.map((block) =>
      block.type === 'tool_result'
        ? { role: 'tool', text: textOf(block.content), toolCalls: [], callId: block.tool_use_id }
        : { role, text: textOf([block]), toolCalls: [] },
    )
  }
  const toolCalls = blocks
    .filter((block) => block.type === 'tool_use')
    .map(({ id, name, input }) => ({ id, name, arguments: input }))
  return [{ role, text: textOf(blocks), toolCalls }]
}

/** Anthropic's Messages: DSH 0.2's DeepSeek adapter. */
export const messagesProtocol: Protocol = {
  overloaded: event('error', { error: { type: 'overloaded_error', message: 'Overloaded' } }),

  read: (body) => ({
    protocol: 'messages',
    model: body.model,
    effort: body.thinking?.type === 'disabled' ? 'off' : body.output_config?.effort,
    maxTokens: body.max_tokens,
    system: textOf(body.system),
    toolSpecs: (body.tools ?? []).map(({ name, description, input_schema }: any) => ({
      name,
      description,
      parameters: input_schema,
    })),
    messages: body.messages.flatMap(readMessage),
  }),

  write({ reasoning, text, toolCalls, finish, usage }, model) {
    const blocks: [start: object, delta: object][] = []
    if (reasoning)
      blocks.push([
        { type: 'thinking', thinking: '' },
        { type: 'thinking_delta', thinking: reasoning },
      ])
    if (text)
      blocks.push([
        { type: 'text', text: '' },
        { type: 'text_delta', text },
      ])
    for (const { id, name, json } of toolCalls) {
      blocks.push([
        { type: 'tool_use', id, name, input: {} },
        { type: 'input_json_delta', partial_json: json },
      ])
    }
    const input = { input_tokens: usage.input, cache_read_input_tokens: usage.cached, output_tokens: 0 }
    const message = { id: 'scripted', type: 'message', role: 'assistant', model, content: [], usage: input }
    const content = blocks.flatMap(([content_block, delta], index) => [
      event('content_block_start', { index, content_block }),
      event('content_block_delta', { index, delta }),
      event('content_block_stop', { index }),
    ])
    // The last block stays open until the end, as it does while a real model is still writing.
    const lastStop = content.pop() ?? ''
    const stop = { delta: { stop_reason: FINISH[finish] }, usage: { output_tokens: usage.output } }
    return {
      content: event('message_start', { message }) + content.join(''),
      end: lastStop + event('message_delta', stop) + event('message_stop'),
    }
  },
}
