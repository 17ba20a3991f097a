import { randomBytes } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { type PrefixCache, tokensIn } from './prefix-cache.ts'
import type { Answer, Completion, Entry, HttpError, Protocol, Reply } from './types.ts'

const KEEP_ALIVE_MS = 250

function complete(answer: Answer, { input, cached }: { input: number; cached: number }): Completion {
  const { reasoning = '', text = '' } = answer
  const toolCalls = (answer.toolCalls ?? []).map((call) => ({
    id: `call_${randomBytes(6).toString('hex')}`,
    name: call.name,
    json: typeof call.arguments === 'string' ? call.arguments : JSON.stringify(call.arguments),
  }))
  const output = tokensIn(reasoning + text + toolCalls.map((call) => call.json).join(''))
  const finish = answer.finish ?? (toolCalls.length > 0 ? 'tool-calls' : 'stop')
  return { reasoning, text, toolCalls, finish, usage: { input, cached, output, ...answer.usage } }
}

/** One request's response, from its arrival to its outcome. */
export class Exchange {
  readonly entry: Entry
  #response: ServerResponse
  #protocol: Protocol
  #onEnd: () => void
  #keepAlive?: NodeJS.Timeout

  constructor(entry: Entry, response: ServerResponse, protocol: Protocol, onEnd: () => void) {
    this.entry = entry
    this.#response = response
    this.#protocol = protocol
    this.#onEnd = onEnd
    response.once('close', () => this.#end('closed'))
  }

  reject(
    { status, message = `Scripted error ${status}`, code, body, retryAfter }: HttpError,
    outcome: Entry['outcome'],
  ) {
    this.entry.status = status
    this.#end(outcome)
    if (retryAfter !== undefined) this.#response.setHeader('retry-after', retryAfter)
    this.#response.writeHead(status, { 'content-type': body?.startsWith('<') ? 'text/html' : 'application/json' })
    this.#response.end(body ?? JSON.stringify({ type: 'error', error: { type: 'error', code, message } }))
  }

  async play(reply: Reply, cache: PrefixCache) {
    if (!this.#open) return
    if (typeof reply === 'string') return this.#stream({ text: reply }, cache)
    if ('status' in reply) return this.reject(reply, 'faulted')
    if (reply.fault !== 'reset') return this.#stream(reply, cache)
    this.#end('faulted')
    this.#response.socket?.resetAndDestroy()
  }

  async #stream(answer: Answer, cache: PrefixCache) {
    const response = this.#response
    const { fault, durationMs = 0, firstTokenMs = durationMs / 10 } = answer
    const prefix = cache.lookUp(this.entry.request, this.entry.startedAt)
    const completion = complete(answer, prefix)
    if (!this.entry.request.isStreamed) return this.#whole(completion, durationMs)
    const { content, end } = this.#protocol.write(completion, this.entry.request.model)

    this.entry.status = 200
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
    this.#keepAlive = setInterval(() => response.write(': keep-alive\n\n'), KEEP_ALIVE_MS)
    if (fault === 'queued' || !(await this.#openAt(firstTokenMs))) return
    clearInterval(this.#keepAlive)
    if (fault === 'overloaded' || fault === 'abandoned') {
      this.#end('faulted')
      return void response.end(fault === 'overloaded' ? this.#protocol.overloaded : '')
    }
    response.write(content)
    if (fault === 'stall' || !(await this.#openAt(durationMs))) return

    const isServed = !fault && answer.finish !== 'no-resource'
    if (isServed) {
      this.entry.usage = completion.usage
      prefix.store(performance.now())
    }
    this.#end(isServed ? 'served' : 'faulted')
    // Through a write's callback, so that the content leaves before the socket goes.
    if (fault === 'break') response.write('\n', () => response.destroy())
    else response.end(fault === 'malformed' ? 'data: {"broken\n\n' : end)
  }

  async #whole({ text, usage: { input, output } }: Completion, durationMs: number) {
    if (!(await this.#openAt(durationMs))) return
    this.#end('served')
    const choices = [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: text } }]
    const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output }
    this.#response.writeHead(200, { 'content-type': 'application/json' })
    this.#response.end(JSON.stringify({ object: 'chat.completion', model: this.entry.request.model, choices, usage }))
  }

  get #open() {
    return this.entry.outcome === 'open'
  }

  async #openAt(msAfterStart: number) {
    const left = this.entry.startedAt + msAfterStart - performance.now()
    if (left > 0) await sleep(left, undefined, { ref: false })
    return this.#open
  }

  #end(outcome: Entry['outcome']) {
    if (!this.#open) return
    clearInterval(this.#keepAlive)
    this.entry.outcome = outcome
    this.entry.endedAt = performance.now()
    this.#onEnd()
  }
}
