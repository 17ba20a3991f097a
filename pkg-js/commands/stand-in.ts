// Answers a lead's model requests itself. DSH records and runs what it says as it would a model's response.

import { resultOf } from '../dsh/messages.ts'
import type { Agent, Chunk, Context, Disposer, LlmRequest } from '../dsh/types.ts'

export interface StandInCall {
  id: string
  tool: string
  args: object
  /** A provider in thinking mode may refuse a history in which a tool call has none. DSH shows it to the user. */
  thought: string
}

/** Yields each tool call and is given the text of its result. What it returns is the turn's last message. */
export type Turn = AsyncGenerator<StandInCall, string, string>

interface Playing {
  turn: Turn
  result: string
}

export class StandIn {
  readonly #ctx: Context
  /** Both are by session. */
  readonly #playing = new Map<string, Playing>()
  readonly #titles = new Map<string, string>()

  constructor(ctx: Context) {
    this.#ctx = ctx
  }

  listen(): Disposer[] {
    return [
      this.#ctx.on('llm/stream', (request, next) => this.#answer(request) ?? next(), { prepend: true }),
      this.#ctx.on('session/event', ({ id }, { type, data }) => {
        const playing = this.#playing.get(id)
        if (type === 'turn/end') this.#stop(id)
        else if (playing && type === 'tool/result') playing.result = resultOf(data.message.content)
      }),
      this.#ctx.on('agent/disposed', ({ agent }) => this.leave(agent)),
    ]
  }

  /** Takes the rest of the agent's turn. DSH would also ask a model to name a new session, which gets `title`. */
  play({ id }: Agent, title: string, turn: Turn) {
    this.#stop(id)
    this.#playing.set(id, { turn, result: '' })
    this.#titles.set(id, title)
  }

  /** Gives the agent back to its model. */
  leave({ id }: Agent) {
    this.#stop(id)
    this.#titles.delete(id)
  }

  #stop(session: string) {
    void this.#playing.get(session)?.turn.return('')
    this.#playing.delete(session)
  }

  #answer({ sessionId = '', purpose }: LlmRequest) {
    const [playing, title] = [this.#playing.get(sessionId), this.#titles.get(sessionId)]
    if (purpose) return purpose === 'session-title' && title ? response(async () => title) : undefined
    return (
      playing &&
      response(async () => {
        const { done, value } = await playing.turn.next(playing.result)
        if (done && this.#playing.get(sessionId) === playing) this.#playing.delete(sessionId)
        return value
      })
    )
  }
}

async function* response(next: () => Promise<string | StandInCall>): AsyncIterable<Chunk> {
  const said = await next()
  const blocks =
    typeof said === 'string'
      ? [{ type: 'text', text: said }]
      : [
          { type: 'reasoning', text: said.thought },
          { type: 'tool-call', id: said.id, name: said.tool, arguments: JSON.stringify(said.args) },
        ]
  for (const [index, block] of blocks.entries()) {
    yield { type: 'block-start', index, blockType: block.type }
    if (typeof said === 'string') yield { type: 'text-delta', index, text: said }
    yield { type: 'block-end', index, block }
  }
  yield { type: 'finish', reason: { kind: typeof said === 'string' ? 'stop' : 'tool-calls' } }
}
