// Passes model requests through the core's gate.

import {
  type Payload,
  pulseMs,
  type RequestEnd,
  type TicketId,
  type Usage,
  type Verdict,
} from '../../generated/core.js'
import type { Core } from '../core.ts'
import { cleanFailure, learnKeys } from '../dsh/failures.ts'
import { message, SOURCE } from '../dsh/messages.ts'
import type { Chunk, Context, Disposer, LlmRequest, TokenUsage } from '../dsh/types.ts'
import type { Tickets } from '../tickets.ts'
import type { Slices } from './slices.ts'
import type { Workers } from './workers.ts'

interface Attempt {
  abort: AbortController
  cut?: string
  verdict?: Verdict
}

interface Way {
  /** An agent that is not ours gets its first attempt through this, exactly as without the plugin. */
  original?: () => AsyncIterable<Chunk>
  slices?: Slices
}

/** The characters of a response so far. */
type Chars = Record<'text-delta' | 'reasoning-delta' | 'tool-call-delta', number>

const sumOf = (chars: Chars) => chars['text-delta'] + chars['reasoning-delta'] + chars['tool-call-delta']

export class Requests {
  readonly #ctx: Context
  readonly #llm
  readonly #core: () => Core
  readonly #tickets: Tickets
  readonly #workers: Workers
  readonly #attempts = new Map<TicketId, Attempt>()
  /** Requests that we send ourselves, so that they have a signal of ours and can be sent again. */
  readonly #copies = new WeakSet<LlmRequest>()
  /** By agent, for the failure that its loop is about to raise. */
  readonly #verdicts = new Map<string, Verdict>()
  #pulseMs: number | undefined

  constructor(ctx: Context, core: () => Core, tickets: Tickets, workers: Workers) {
    this.#ctx = ctx
    this.#llm = ctx.llm
    this.#core = core
    this.#tickets = tickets
    this.#workers = workers
  }

  listen(): Disposer[] {
    // Both go first, or DSH's own retries would run before ours.
    return [
      this.#ctx.on('llm/stream', (request, next) => this.#intercept(request, next), { prepend: true }),
      this.#ctx.on(
        'agent/request-error',
        async ({ agent }, next) => {
          const verdict = this.takeVerdict(agent.id)
          if (verdict === 'retry') return { kind: 'retry' }
          return verdict === 'giveUp' ? undefined : next()
        },
        { prepend: true },
      ),
      this.#ctx.on('agent/disposed', ({ agent }) => this.#verdicts.delete(agent.id)),
    ]
  }

  cut({ ticket, message }: Payload<'cut'>) {
    const attempt = this.#attempts.get(ticket)
    if (!attempt) return
    attempt.cut = message
    attempt.abort.abort()
  }

  judge({ ticket, verdict }: Payload<'judge'>) {
    const attempt = this.#attempts.get(ticket)
    if (attempt) attempt.verdict = verdict
  }

  takeVerdict(agent: string) {
    const verdict = this.#verdicts.get(agent)
    this.#verdicts.delete(agent)
    return verdict
  }

  #intercept(request: LlmRequest, next: () => AsyncIterable<Chunk>) {
    const agent = request.sessionId
    if (!agent || this.#copies.has(request)) return next()
    const [isOurs, isIdle] = this.#core().ask((engine) => [engine.owns(agent), engine.isIdle()])
    return isIdle && !isOurs ? next() : this.stream(request, agent, isOurs ? {} : { original: next })
  }

  async *stream(request: LlmRequest, agent: string, { original, slices }: Way): AsyncIterable<Chunk> {
    const route = { provider: request.provider, model: request.model }
    const bytes = this.#core().ask((engine) => engine.needsSize(agent)) ? sizeOf(request) : 0
    this.#verdicts.delete(agent)
    for (let attempt = 0; ; attempt++) {
      const ticket = this.#tickets.next()
      const state: Attempt = { abort: new AbortController() }
      const tail: Chunk[] = []
      let began = false
      let end: RequestEnd = 'aborted'
      let usage: Usage | undefined
      let toolCalls = 0
      const chars = { 'text-delta': 0, 'reasoning-delta': 0, 'tool-call-delta': 0 }
      // AbortSignal.any would do, but its weak references slow the garbage collector in a large table.
      const relayAbort = () => state.abort.abort(request.signal?.reason)
      request.signal?.addEventListener('abort', relayAbort)
      this.#attempts.set(ticket, state)
      try {
        const made = { agent, route, attempt, bytes, isAuxiliary: Boolean(request.purpose) }
        const lastTurn = await this.#tickets.wait(ticket, request.signal, () =>
          this.#core().send({ requestMade: { ticket, request: made } }),
        )
        if (slices) await slices.wait()
        request.signal?.throwIfAborted()
        const observe = this.#observer(ticket, request, chars)
        for await (const chunk of attempt === 0 && original
          ? original()
          : this.#send(lastTurn ? withoutTools(request, lastTurn) : request, state)) {
          if (chunk.type === 'usage') usage = usageOf(chunk.usage, chars)
          if (chunk.type === 'finish' || chunk.type === 'usage') {
            tail.push(chunk.type === 'finish' && state.cut ? stalled(state.cut, request) : chunk)
          } else {
            began = true
            if (chunk.type === 'block-start' && chunk.blockType === 'tool-call') toolCalls++
            observe(chunk)
            yield chunk
          }
          if (slices) await slices.wait()
        }
        end = await this.#endOf(tail)
      } finally {
        this.#core().send({ requestEnded: { ticket, response: { end, usage, toolCalls } } })
        this.#attempts.delete(ticket)
        request.signal?.removeEventListener('abort', relayAbort)
      }
      // While the agent has seen nothing, a retry needs no word to it, and also works for compaction requests.
      if (state.verdict === 'retry' && !began) continue
      if (state.verdict && !request.purpose) this.#verdicts.set(agent, state.verdict)
      return yield* tail
    }
  }

  async #endOf(tail: Chunk[]): Promise<RequestEnd> {
    const last = tail.at(-1)
    if (last?.type !== 'finish' || last.reason.kind === 'aborted') return 'aborted'
    if (!last.reason.failure) return 'served'
    await learnKeys(this.#ctx)
    const failed = cleanFailure(last.reason.failure)
    // DSH stores this text in the session, and may pass it to the agent's parent.
    const failure = { ...last.reason.failure, message: failed.message }
    tail.splice(-1, 1, { ...last, reason: { ...last.reason, failure } })
    return { failed }
  }

  #send(request: LlmRequest, { abort }: Attempt) {
    const copy = { ...request, signal: abort.signal }
    this.#copies.add(copy)
    return this.#llm.stream(copy)
  }

  #observer(ticket: TicketId, request: LlmRequest, chars: Chars) {
    const worker = request.purpose ? undefined : this.#workers.ofAgent(request.sessionId ?? '')
    this.#pulseMs ??= pulseMs()
    const pulse = this.#pulseMs
    let [text, reported] = ['', Number.NEGATIVE_INFINITY]
    return (chunk: Chunk) => {
      if ('text' in chunk) chars[chunk.type] += chunk.text.length
      if ('argumentsDelta' in chunk) chars[chunk.type] += chunk.argumentsDelta?.length ?? 0
      if (worker && chunk.type === 'text-delta') worker.partial = text += chunk.text
      if (performance.now() - reported < pulse) return
      reported = performance.now()
      this.#core().send({ requestStreaming: { ticket, chars: sumOf(chars) } })
    }
  }
}

const withoutTools = ({ tools: _, toolHistory: __, ...request }: LlmRequest, words: string): LlmRequest => ({
  ...request,
  messages: [...request.messages, message(words, { kind: SOURCE })],
})

const sizeOf = ({ system, messages, tools }: LlmRequest) => Buffer.byteLength(JSON.stringify([system, messages, tools]))

/** DSH counts cached input apart from the rest. Thinking that the provider does not count is judged by its length. */
function usageOf(usage: TokenUsage, chars: Chars): Usage {
  const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0, reasoningTokens } = usage
  const count = (tokens: number) => Math.max(0, Math.round(tokens) || 0)
  const input = count(inputTokens + cacheReadTokens + cacheWriteTokens)
  const thinking = count(reasoningTokens ?? (outputTokens * chars['reasoning-delta']) / sumOf(chars))
  return { input, cached: count(cacheReadTokens), output: count(outputTokens), thinking }
}

function stalled(message: string, { signal }: LlmRequest): Chunk {
  return {
    type: 'finish',
    reason: { kind: signal?.aborted ? 'aborted' : 'error', failure: { code: 'TIMEOUT', message } },
  }
}
