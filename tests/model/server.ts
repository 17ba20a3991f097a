import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { chatProtocol } from './chat-protocol.ts'
import { Exchange } from './exchange.ts'
import { Limiter, type Limits } from './limiter.ts'
import { messagesProtocol } from './messages-protocol.ts'
import { PrefixCache } from './prefix-cache.ts'
import { Slots } from './slots.ts'
import type { Entry, Protocol, Request, Script } from './types.ts'
import { until } from './until.ts'

const TITLE_PROMPT = 'Create a concise title'

export interface ModelOptions {
  script?: Script
  limits?: Limits
  /** Requests that no limit refuses and that do not count as in flight. */
  exempt?: (request: Request) => boolean
}

function protocolAt(url = ''): Protocol | undefined {
  const [path] = url.split('?')
  if (path.endsWith('/chat/completions')) return chatProtocol
  if (path.endsWith('/messages')) return messagesProtocol
}

async function readRequest(incoming: IncomingMessage, protocol: Protocol): Promise<Request> {
  const raw = await text(incoming)
  const body = JSON.parse(raw)
  const request = protocol.read(body)
  return {
    ...request,
    // llm-pi-ai sends no such header, but names the session in its cache key.
    agentId: incoming.headers['x-deepseek-harness-session-id'] ?? body.prompt_cache_key ?? '',
    tools: request.toolSpecs.map((tool) => tool.name),
    step: request.messages.filter((message) => message.role === 'assistant').length,
    bytes: Buffer.byteLength(raw),
    isStreamed: body.stream !== false,
  }
}

/** A model provider on loopback whose replies come from a function. */
export class ScriptedModel {
  script: Script
  url = ''
  readonly log: Entry[] = []
  inFlight = 0
  peakInFlight = 0
  #exempt: (request: Request) => boolean
  #limiter = new Limiter()
  #slots = new Slots()
  #cache = new PrefixCache()
  #scriptErrors: unknown[] = []
  // No idle timeout: a socket closed just as the client reuses it would be a fault that no test asked for.
  #server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => this.#handle(incoming, response))

  constructor({ script = () => 'done', limits = {}, exempt = () => false }: ModelOptions = {}) {
    this.script = script
    this.limits = limits
    this.#exempt = exempt
  }

  get limits() {
    return this.#limiter.limits
  }

  set limits(limits: Limits) {
    this.#limiter.limits = limits
  }

  async start() {
    await once(this.#server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening')
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`
    return this
  }

  until = until

  /** Throws what the script threw, so that an assertion inside a script fails its test. */
  close() {
    this.#server.close().closeAllConnections()
    if (this.#scriptErrors.length > 0) throw this.#scriptErrors[0]
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse) {
    const protocol = protocolAt(incoming.url)
    if (!protocol) return response.writeHead(404).end()
    const request = await readRequest(incoming, protocol).catch(() => undefined)
    if (!request) return response.writeHead(400).end()

    const arrivedAt = performance.now()
    const entry: Entry = { request, arrivedAt, startedAt: arrivedAt, outcome: 'open' }
    const ended = Promise.withResolvers<void>()
    let counted = false
    const exchange = new Exchange(entry, response, protocol, () => {
      if (counted) this.inFlight--
      ended.resolve()
    })
    if (request.system.startsWith(TITLE_PROMPT)) return exchange.play('Scripted session', this.#cache)

    this.log.push(entry)
    if (!this.#exempt(request)) {
      const refusal = this.#limiter.refusal(entry.arrivedAt, this.inFlight)
      if (refusal) return exchange.reject(refusal, 'refused')
      counted = true
      this.peakInFlight = Math.max(this.peakInFlight, ++this.inFlight)
      if (this.limits.slots) {
        await this.#slots.take(this.limits.slots, ended.promise)
        entry.startedAt = performance.now()
      }
    }
    await exchange.play(await this.#reply(request), this.#cache)
  }

  async #reply(request: Request) {
    try {
      return await this.script(request)
    } catch (error) {
      this.#scriptErrors.push(error)
      return { status: 400, message: `The script threw: ${error}` }
    }
  }
}
