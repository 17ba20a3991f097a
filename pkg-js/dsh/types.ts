// The part of DSH that the plugin uses. Importing DSH's own packages would load a second copy of them, which breaks
// the host. Members that only some releases have are optional.

import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Failure, Model } from '../../generated/core.js'

export type Disposer = () => unknown

export interface Block {
  type: string
  text?: string
  name?: string
  /** Of a tool's result. */
  content?: Block[]
}

/** What we add to the source of a team's mail. */
interface MailMarks {
  bell?: boolean
  team?: string
  through?: number
}

export interface Message {
  id: string
  role: string
  content: Block[]
  source: {
    kind: string
    plugin?: string
    form?: string
    summary?: string
    senderSessionId?: string
    callId?: string
    rpcId?: string
  } & MailMarks
}

interface EventData {
  'user/message': Message
  'assistant/message': { message: Message }
  'tool/call': { name: string; arguments: string }
  'tool/result': { message: Message; error?: { code: string } }
  'turn/end': { reason: { kind: string; error?: Failure; reason?: { kind: string } } }
  'subagent/descriptor': { label?: string }
  'command/run': { name: string; args?: string }
}

export type SessionEvent = {
  [Type in keyof EventData]: { type: Type; time: number; data: EventData[Type] }
}[keyof EventData]

export interface Session {
  id: string
  header: { cwd?: string; origin?: string; parentSession?: string; delegationDepth?: number; createdAt?: number }
  append(type: 'subagent/descriptor', data: unknown): unknown
  requestHeader(): { config: Model } | undefined
  events?: readonly SessionEvent[]
  snapshotEvents?(): readonly SessionEvent[]
}

export interface Agent {
  id: string
  ctx: Context
  session: Session
  options: Model
  /** After 0.2.1. */
  model?: { select(model: Model): void }
  inbox: { hasPending: boolean; remove(id: string): unknown; replace(id: string, message: Message): unknown }
  status: string
  whenIdle(): Promise<void>
  steer(message: Message): void
  inject(message: Message): void
  followup(message: Message): void
  cancel(cause: { kind: 'parent' }): void
}

export interface ToolCall {
  callId: string
  rootCallId?: string
  name: string
  arguments: unknown
  agent?: Agent
  /** Set for a call made from inside `run_code`. */
  parent?: unknown
  token: unknown
  signal: AbortSignal
}

export interface Tool {
  name: string
  description: string
  parameters: object
  output: { schema: object; render(args: unknown, value: string): Block[] }
  execute(args: unknown, call: ToolCall): Promise<string>
  finalizeContent?(call: ToolCall, result: { isError: boolean }): Block[] | undefined
  isConcurrencySafe?(): boolean
}

export interface LlmRequest {
  provider: string
  model: string
  sessionId?: string
  purpose?: string
  signal?: AbortSignal
  system?: string
  messages: readonly unknown[]
  tools?: unknown
  toolHistory?: unknown
}

export interface TokenUsage {
  inputTokens: number
  outputTokens: number
  cacheReadTokens?: number
  cacheWriteTokens?: number
  reasoningTokens?: number
}

export type Chunk =
  | { type: 'finish'; reason: { kind: string; failure?: Failure } }
  | { type: 'usage'; usage: TokenUsage }
  | { type: 'text-delta' | 'reasoning-delta'; index?: number; text: string }
  | { type: 'tool-call-delta'; argumentsDelta?: string }
  | { type: 'block-start'; index?: number; blockType: string }
  | { type: 'block-end'; index?: number; block?: Block }

export interface ChildResult {
  stopReason: string
  output?: Block[]
  diagnostic?: string
}

export interface SubagentProvider {
  capabilities: { depthLimit?: boolean }
  prepareContinuable?: unknown
  inheritsParentContext: boolean
}

export interface Subagents {
  getProvider(name: string): SubagentProvider | undefined
  interrupt(child: string, authority: { kind: 'ancestor'; agent: Agent }): void
  list?(): string[]
  // 0.1
  start?(
    provider: string,
    request: object,
  ): Promise<{ id: string; result: Promise<ChildResult>; dispose(): Promise<void> }>
  startContinuable?(spec: object): Promise<{ childId: string; messageId: string }>
  followup?(parent: Agent, child: string, content: Block[], options: object): Promise<string>
  drainContinuableChildren?(parent: Agent, children: string[]): Promise<void>
  // 0.1.2
  sendMessage?(parent: Agent, child: string, content: Block[], options: object): Promise<string>
  // 0.2
  startActivation?(
    spec: object,
  ): Promise<{ childId: string; messageId?: string; result: Promise<ChildResult>; dispose(): Promise<void> }>
  drainChildren?(parent: Agent, children: string[]): Promise<void>
  resolveMaxDepth?(): number | undefined
  config?: { maxActiveSubagents?: { get?(): number } }
  // After 0.2.1
  rootOf?(agent: Agent): Agent
  namesOf?(agent: Agent): { parent?: string }
}

export interface Llm {
  stream(request: LlmRequest): AsyncIterable<Chunk>
  listProviders(): { id: string }[]
  listModels(provider: string): Promise<{ id: string }[]>
  resolveModelInfo(
    provider: string,
    model: string,
  ): Promise<{ reasoning?: { efforts: { id: string }[] }; context?: { contextWindow: number } }>
}

export interface FileTarget {
  targetKey: string
  displayPath: string
}

export type WriteIntent = { kind: 'createIfAbsent' } | { kind: 'replaceIfVersion'; version: string }

export interface FileSystem {
  resolve(path: string, options?: { cwd: string }): Promise<FileTarget>
  processPath(target: FileTarget): string
  contains(folder: FileTarget, target: FileTarget): boolean
  stat(target: FileTarget): Promise<{ type: string; size?: number; version: string } | undefined>
  listDir(folder: FileTarget, signal: AbortSignal): Promise<{ name: string; type: string; target: FileTarget }[]>
  readText(target: FileTarget): Promise<string>
  readBytes(target: FileTarget, signal: AbortSignal | undefined, maxBytes: number): Promise<Uint8Array>
  writeText(target: FileTarget, text: string, intent: WriteIntent, signal: undefined, policy: unknown): Promise<unknown>
}

interface ShellResult {
  exitCode: number | null
  timedOut: boolean
  timeoutMs: number
  stdout: { text: string }
  stderr: { text: string }
  sandbox?: { runnerFailed?: boolean }
}

export interface PromptAssembly {
  sections: { name: string; text: string }[]
  contexts: unknown[]
  variables: object
  /** Up to 0.2.1. */
  tools?: { name: string }[]
}

type StepDecision = { kind: 'reject' } | { kind: 'enter'; messages: Message[] }
type Around<Input, Output> = (input: Input, next: () => Promise<Output>) => Promise<Output>

interface Events {
  'agent/created': (event: { agent: Agent }) => void
  'agent/disposed': (event: { agent: Agent }) => void
  'agent/inbox/inserted': (event: { agent: Agent; message: Message }) => void
  'agent/pre-step': Around<{ agent: Agent; messages: Message[]; step: number; signal: AbortSignal }, StepDecision>
  'agent/request': Around<unknown, Model>
  'agent/request-error': Around<{ agent: Agent }, { kind: 'retry' } | undefined>
  'agent/turn-stopping': (event: { agent: Agent; signal: AbortSignal }) => Promise<void>
  'llm/stream': (request: LlmRequest, next: () => AsyncIterable<Chunk>) => AsyncIterable<Chunk>
  'loader/volatile-update': () => void
  'session/event': (session: Session, event: SessionEvent) => void
  'subagent/end': (end: { id: string; stopReason: string }) => void
  'system-prompt/assemble': (
    assembly: PromptAssembly,
    context: unknown,
    next: () => Promise<PromptAssembly>,
  ) => Promise<PromptAssembly>
  'tools/execute': Around<ToolCall, unknown>
  'tools/result': (call: ToolCall, result: { isError: boolean }) => void
  'tools/pre-execute': Around<ToolCall, { kind: 'deny'; reason: string } | unknown>
}

export interface Services {
  agents: {
    get(id: string): Agent | undefined
    list(): Agent[]
    create(options: object): Promise<{ agent: Agent; dispose(): Promise<void> }>
  }
  commands: {
    register(command: {
      name: string
      description: string
      input: { hint: string }
      handler(call: { agent: Agent; rawInput: string }): Promise<{ kind: 'success' | 'error'; text: string }>
    }): Disposer
  }
  /** 0.2 has `fetch`. */
  connection: {
    fetch?: {
      register(route: {
        path: string
        methods: string[]
        requestBody: 'buffered'
        fetch(request: Request): Promise<Response>
      }): Disposer
    }
    requestRejection?(request: IncomingMessage): number | undefined
  }
  credentials: { resolve(name: string): Promise<{ value: string } | undefined> }
  dshHomePath: (...parts: string[]) => string
  fs: FileSystem
  sandboxPolicy: { resolve(of: { session: Session }): { mode: string; workspaceRoot?: string } }
  workingDirectory: { get(session: Session): string }
  headlessStartup: object
  /** Only releases that have `events` take a job's owner by id. */
  jobs: { events?: object; start(job: object): string }
  llm: Llm
  sessionPersistence: { inspect?(id: string): Promise<{ events: readonly SessionEvent[]; meta: Session['header'] }> }
  sessionQuery: {
    observeSession?(
      id: string,
      options: object,
    ): Promise<{ events: readonly SessionEvent[]; header: Session['header'] } & Disposable>
  }
  sessions: { flush(session: Session): Promise<void> }
  settings: {
    describe?(): { ns: string; value: unknown }[]
    register?(
      namespace: string,
      schema: unknown,
      options: { base: unknown; validate(value: unknown): void },
    ): { get(): unknown; watch(listener: () => void): Disposer }
  }
  /** 0.2 has `execute` in place of `run`. */
  shell: {
    resolve(request: object): object
    run(spec: object): Promise<ShellResult>
    execute?(spec: object): Promise<{ result(): Promise<ShellResult> }>
  }
  subagents: Subagents
  systemPrompt: { section(section: { name: string; order: number; text: string }): Disposer }
  tools: {
    register(tool: Tool): Disposer
    execute(call: Omit<ToolCall, 'token'>): Promise<{ content: Block[] }>
    guard(guard: (call: ToolCall) => string | undefined): Disposer
    get?(name: string, agent?: Agent): unknown
    restrict?(filter: { allow: string[] }): Disposer
    presentAs?(mode: 'native'): Disposer
  }
  typert: { lookups: { get(kind: 'agent'): { resolve(id: string): Promise<Agent | undefined> } | undefined } }
  userQuestions: {
    ask(request: {
      agent: Agent
      signal: AbortSignal
      questions: { id: string; question: string; options?: { label: string }[] }[]
    }): Promise<{ answers: { selected: string[]; custom?: string }[] }>
  }
  webRuntime: { trustedHosts?: string[] }
  webServer: {
    register(route: {
      kind: 'exact'
      path: string
      handler(request: IncomingMessage, response: ServerResponse): Promise<void>
    }): Disposer
  }
}

/** A service may be read as a property only where it was injected; `get` works anywhere. */
export interface Context extends Services {
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  inject(names: readonly (keyof Services)[], apply: (ctx: Context) => void): { dispose(): Promise<void> }
  on<Name extends keyof Events>(name: Name, listener: Events[Name], options?: { prepend: boolean }): Disposer
  effect(setup: () => Disposer | Iterable<Disposer>): Disposer
  logger: Record<'warn' | 'debug', (format: string, ...values: string[]) => void>
}
