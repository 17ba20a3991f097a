import type { Web } from './web.ts'
import type { SessionEvent, WebApi } from './web-api.ts'

/** A root session of `dsh web`. */
export class Session {
  readonly id: string
  /** The events that arrived while the rig was connected. */
  readonly live: SessionEvent[] = []
  #web: Web
  #followedOn?: WebApi
  #unread = 0

  constructor(web: Web, id: string) {
    this.#web = web
    this.id = id
  }

  /** Sends a prompt and returns its turn's `turn/end` event. */
  async prompt(text?: string) {
    await this.send(text)
    return this.turnEnd()
  }

  /** Sends a prompt and returns once DSH has accepted it. */
  async send(text = 'Go.') {
    const api = await this.#beginAction()
    await api.session('prompt', { sessionId: this.id, mode: 'queue', content: [{ type: 'text', text }] })
  }

  /** Runs a slash command and returns its result, without waiting for a turn that it starts. */
  async command(line: string): Promise<{ kind: string; text?: string } | undefined> {
    const api = await this.#beginAction()
    return (await api.command(this.id, line))?.result
  }

  /**
   * The end of the first turn since the last `send`, `command` or `turnEnd`. Turns without a message are passed over:
   * DSH logs them for a withdrawn notice, and for the turn that a crash cut off.
   */
  async turnEnd(timeoutMs = Infinity) {
    const end = await this.#web.until(() => {
      const unread = this.live.slice(this.#unread)
      const message = unread.find((event) => event.type === 'user/message')
      return unread.find(
        ({ type, seq, data }) => type === 'turn/end' && (seq > (message?.seq ?? seq) || data.reason.kind === 'error'),
      )
    }, timeoutMs)
    this.#unread = this.live.indexOf(end) + 1
    return end
  }

  /** The Stop button. */
  cancel() {
    return this.#web.api.session('cancel', { sessionId: this.id })
  }

  selectModel({
    provider = this.#web.host.provider,
    model,
    effort,
  }: {
    provider?: string
    model: string
    effort?: string
  }) {
    return this.#web.api.session('selectModel', { sessionId: this.id, provider, model, reasoningEffort: effort })
  }

  /** The whole stored log. */
  events() {
    return this.#web.api.history(this.id)
  }

  /** The ids of the running agents below this session, at any depth. */
  async runningChildren() {
    const sessions = await this.#web.api.sessions()
    const family = new Set([this.id])
    for (const id of family) {
      for (const { sessionId, parentSessionId } of sessions) if (parentSessionId === id) family.add(sessionId)
    }
    family.delete(this.id)
    return sessions.filter(({ sessionId, running }) => running && family.has(sessionId)).map((child) => child.sessionId)
  }

  async #beginAction() {
    const { api } = this.#web
    if (this.#followedOn !== api) await api.follow(this.id)
    this.#followedOn = api
    this.#unread = this.live.length
    return api
  }
}
