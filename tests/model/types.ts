export interface Message {
  /** A tool's result is a message of its own, with role `tool`, on both protocols. */
  role: 'system' | 'user' | 'assistant' | 'tool'
  text: string
  toolCalls: { id: string; name: string; arguments: unknown }[]
  /** On a `tool` message, the call that it answers. */
  callId?: string
}

export interface Request {
  protocol: 'chat' | 'messages'
  /** The id of the DSH agent, which is also its session's id. */
  agentId: string
  model: string
  effort?: string
  maxTokens?: number
  system: string
  tools: string[]
  toolSpecs: { name: string; description: string; parameters: unknown }[]
  messages: Message[]
  /** How many replies the history already holds. A request that is sent again has the same step. */
  step: number
  bytes: number
  /** DSH always asks for a stream. A peer in the benchmark does not. */
  isStreamed: boolean
}

export interface Usage {
  /** Without the cached tokens. */
  input: number
  cached: number
  output: number
}

export type StreamFault =
  /** The connection is reset before any response. */
  | 'reset'
  /** Keep-alive comments for ever, and no token. */
  | 'queued'
  /** The content is sent, then the connection drops. */
  | 'break'
  /** The content is sent, then nothing more. */
  | 'stall'
  /** The content is sent, then a frame that is not JSON. */
  | 'malformed'
  /** Status 200, then an error event that says "Overloaded", before any token. */
  | 'overloaded'
  /** Keep-alive comments until the first token is due, then the stream ends with nothing in it. */
  | 'abandoned'

export interface HttpError {
  status: number
  message?: string
  /** The provider's own name for the error. */
  code?: string
  /** Sent as it is, in place of the JSON. */
  body?: string
  /** Seconds. */
  retryAfter?: number
}

export interface Answer {
  text?: string
  reasoning?: string
  /** String arguments go on the wire unchanged, so they can be broken JSON. */
  toolCalls?: { name: string; arguments: object | string }[]
  /** From the start of service to the end of the stream. */
  durationMs?: number
  /** From the start of service; keep-alive comments fill the wait. A tenth of the duration by default. */
  firstTokenMs?: number
  usage?: Partial<Usage>
  /** `no-resource` is DeepSeek's `insufficient_system_resource`. */
  finish?: 'max-tokens' | 'no-resource'
  fault?: StreamFault
}

/** A string is an answer with that text. */
export type Reply = string | Answer | HttpError

export type Script = (request: Request) => Reply | Promise<Reply>

export interface Entry {
  request: Request
  /** Times are `performance.now()`. */
  arrivedAt: number
  /** Later than its arrival if it waited for a slot. */
  startedAt: number
  endedAt?: number
  /** `refused` by a limit, `faulted` by the script, `closed` by the client. */
  outcome: 'open' | 'served' | 'refused' | 'faulted' | 'closed'
  status?: number
  usage?: Usage
}

export interface Completion {
  reasoning: string
  text: string
  toolCalls: { id: string; name: string; json: string }[]
  finish: 'stop' | 'tool-calls' | 'max-tokens' | 'no-resource'
  usage: Usage
}

export interface Protocol {
  /** The event that reports an overload inside a stream. */
  overloaded: string
  read(body: any): Omit<Request, 'agentId' | 'tools' | 'step' | 'bytes' | 'isStreamed'>
  /** The server-sent events up to the last token, and those that end the stream. */
  write(completion: Completion, model: string): { content: string; end: string }
}
