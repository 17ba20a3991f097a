import { textOf } from './content.ts'
import type { Message, Protocol } from './types.ts'

const FINISH = {
  stop: 'stop',
  'tool-calls': 'tool_calls',
  'max-tokens': 'length',
  'no-resource': 'insufficient_system_resource',
}

function parseOrKeep(json: string): unknown {
  try {
    return JSON.parse(json)
  } catch {
    return json
  }
}

const readMessage = (message: any): Message => ({
  role: message.role === 'developer' ? 'system' : message.role,
  text: textOf(message.content),
  toolCalls: (message.tool_calls ?? []).map((call: any) => ({
    id: call.id,
    name: call.function.name,
    arguments: parseOrKeep(call.function.arguments),
  })),
  callId: message.tool_call_id,
})

/** OpenAI's chat completions: DSH 0.1's DeepSeek adapter, and llm-pi-ai on both hosts. */
export const chatProtocol: Protocol = {
  overloaded: `data: ${JSON.stringify({ error: { type: 'overloaded_error', message: 'Overloaded' } })}\n\n`,

  read(body) {
    const messages: Message[] = body.messages.map(readMessage)
    return {
      protocol: 'chat',
      model: body.model,
      effort: body.thinking?.type === 'disabled' ? 'off' : body.reasoning_effort,
      maxTokens: body.max_tokens ?? body.max_completion_tokens,
      system: messages[0]?.role === 'system' ? messages.shift()!.text : '',
      toolSpecs: (body.tools ?? []).map((tool: any) => tool.function),
      messages,
    }
  },

  write({ reasoning, text, toolCalls, finish, usage }, model) {
    const chunk = (choice: object, rest = {}) => {
      const choices = [{ index: 0, finish_reason: null, ...choice }]
      return `data: ${JSON.stringify({ id: 'scripted', object: 'chat.completion.chunk', model, choices, ...rest })}\n\n`
    }
    const deltas = [
      { role: 'assistant' },
      ...(reasoning ? [{ reasoning_content: reasoning }] : []),
      ...(text ? [{ content: text }] : []),
      ...toolCalls.map(({ id, name, json }, index) => ({
        tool_calls: [{ index, id, type: 'function', function: { name, arguments: json } }],
      })),
    ]
    const totals = {
      prompt_tokens: usage.input + usage.cached,
      prompt_tokens_details: { cached_tokens: usage.cached },
      completion_tokens: usage.output,
      total_tokens: usage.input + usage.cached + usage.output,
    }
    return {
      content: deltas.map((delta) => chunk({ delta })).join(''),
      end: `${chunk({ delta: {}, finish_reason: FINISH[finish] }, { usage: totals })}data: [DONE]\n\n`,
    }
  },
}
