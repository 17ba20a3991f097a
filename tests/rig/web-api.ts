import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { WebSocket } from 'ws'

export interface SessionEvent {
  type: string
  seq: number
  data: any
}

export interface Question {
  questions: { id: string; question: string; options?: { label: string }[] }[]
  answer(answers: { id: string; selected: string[]; custom?: string }[]): Promise<unknown>
}

export interface Listener {
  event(sessionId: string, event: SessionEvent): void
  question(question: Question): void
}

/** What the GUI asks of `dsh web`, whichever generation answers. */
export interface WebApi {
  /** Any method, in the host's own spelling. */
  call(method: string, args: object): Promise<any>
  session(method: 'create' | 'fork' | 'cancel' | 'selectModel' | 'prompt', request: object): Promise<any>
  command(sessionId: string, line: string): Promise<any>
  updateSettings(ns: string, patch: object): Promise<unknown>
  addWorkspace(path: string): Promise<{ workspace: { workspaceId: string } }>
  history(sessionId: string): Promise<SessionEvent[]>
  sessions(): Promise<{ sessionId: string; parentSessionId?: string; running: boolean }[]>
  /** From when this resolves, the listener gets the session's events. */
  follow(sessionId: string): Promise<unknown>
}

export type Connect = (url: string, listener: Listener) => Promise<WebApi>

const WHOLE_HISTORY = { maxMessages: 100_000 }

function client(url: string, headers = {}) {
  async function post(path: string, body: object): Promise<any> {
    const response = await fetch(new URL(`/api/${path}`, url), {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: JSON.stringify(body),
    })
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`)
    return response.json()
  }
  async function rpc(method: string, payload: object) {
    const { result } = await post(method, { type: 'client-request', rpcId: randomUUID(), method, payload })
    if (!result.ok) throw new Error(`${method}: ${JSON.stringify(result.error)}`)
    return result.value
  }
  async function listen(path: string, onFrame: (frame: any) => void) {
    const socket = new WebSocket(new URL(`/api/${path}`, url), { headers })
    socket.on('message', (data) => onFrame(JSON.parse(String(data))))
    await once(socket, 'open')
    // A killed host resets the socket; the process's exit reports that.
    return socket.on('error', () => {})
  }
  return { post, rpc, listen }
}

export const connect01: Connect = async (url, listener) => {
  const { post, rpc, listen } = client(url)
  await listen('events.mux', ({ rpcId, payload: { type, sessionId, event, questions } }) => {
    if (event) listener.event(sessionId, event)
    if (type !== 'question/requested') return
    listener.question({
      questions,
      answer: (answers) =>
        post('respond', {
          type: 'client-response',
          rpcId,
          result: { ok: true, value: { sessionId, answer: { answers } } },
        }),
    })
  })
  return {
    call: rpc,
    session: (method, request) => rpc(`session.${method}`, request),
    command: (agentId, line) => rpc('commands/execute', { args: { agentId, line, images: [] } }),
    updateSettings: (ns, patch) => rpc('settings.update', { ns, patch }),
    addWorkspace: (path) => rpc('workspace.create', { path }),
    history: async (sessionId) =>
      (await rpc('session.history', { sessionId, ...WHOLE_HISTORY })).events.map((record: any) => record.event),
    sessions: async () => (await rpc('session.list', {})).items,
    follow: async () => {},
  }
}

export const connect02: Connect = async (url, listener) => {
  const login = await fetch(url, { redirect: 'manual' })
  const { rpc, listen } = client(url, { cookie: login.headers.getSetCookie()[0].split(';')[0] })
  const call = (method: string, args: object) => rpc(method, { args })

  const streams = new Map<string, (frame: any) => void>()
  const socket = await listen('remote.mux', (frame) => streams.get(frame.streamId)?.(frame))
  /** Resolves with the stream's first item. The rest go to `onItem`; without one the stream is cancelled. */
  const open = (endpoint: string, args: object, onItem?: (item: any) => void) =>
    new Promise<any>((resolve, reject) => {
      const streamId = randomUUID()
      streams.set(streamId, (first) => {
        if (first.type !== 'item') return reject(new Error(`${endpoint}: ${JSON.stringify(first)}`))
        streams.set(streamId, ({ type, value }) => type === 'item' && onItem?.(value))
        if (!onItem) socket.send(JSON.stringify({ type: 'cancel', streamId }))
        resolve(first.value)
      })
      socket.send(JSON.stringify({ type: 'open', streamId, endpoint, payload: { args } }))
    })
  const follow = (sessionId: string, window: object, onItem?: (item: any) => void) =>
    open('session/follow', { request: { address: { kind: 'session', sessionId }, ...window } }, onItem)

  const { clientId } = await open('$events', {}, ({ event, eventId, request }) => {
    if (event !== 'user-questions/request') return
    listener.question({
      questions: request.questions,
      answer: (answers) =>
        call('$events/result', { clientId, eventId, outcome: { kind: 'result', value: { answers } } }),
    })
  })
  return {
    call,
    session: (method, request) =>
      call(`session/${method}`, { request: method === 'prompt' ? { requestId: randomUUID(), ...request } : request }),
    command: (agentId, line) => call('commands/execute', { agentId, line, submittedAttachments: [] }),
    updateSettings: (ns, patch) => call('settings/update', { ns, patch }),
    addWorkspace: (path) => call('workspace/create', { request: { path } }),
    history: async (sessionId) => (await follow(sessionId, WHOLE_HISTORY)).records.map((record: any) => record.event),
    sessions: async () => (await call('session/list', { _request: {} })).items,
    follow: (sessionId) => follow(sessionId, {}, ({ event }) => event && listener.event(sessionId, event)),
  }
}

/** 0.1.2 has the newer API, with the older name for a command's attachments. */
export const connect012: Connect = async (url, listener) => {
  const api = await connect02(url, listener)
  return { ...api, command: (agentId, line) => api.call('commands/execute', { agentId, line, images: [] }) }
}
