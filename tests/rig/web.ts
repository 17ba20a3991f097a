import { until } from '../model/until.ts'
import { Home, type Options } from './home.ts'
import type { Host } from './hosts.ts'
import type { DshProcess } from './process.ts'
import { Session } from './session.ts'
import type { Question, WebApi } from './web-api.ts'

/** Where there is a display, DSH's default picker is a native dialog, which a browser test cannot drive. */
const IN_PAGE_PICKER = [
  { id: 'directory-picker', disabled: true },
  {
    insert: [
      { id: 'directory-picker-browse', name: '@deepseek-ai/dsh-host-directory-picker-browse' },
      { id: 'ui-directory-picker-browse', name: '@deepseek-ai/dsh-client-ui-directory-picker-browse' },
    ],
  },
]

export class Web extends Home {
  /** For a browser; on 0.2 it carries the login token. A restart changes this, `process` and `api`. */
  url = ''
  process!: DshProcess
  api!: WebApi
  /** Questions for the user that `nextQuestion` has not taken. */
  readonly questions: Question[] = []
  #sessions = new Map<string, Session>()

  constructor(host: Host, options: Options = {}) {
    super(host, 'web', options)
  }

  override async open() {
    await super.open()
    await this.start()
    return this
  }

  async start() {
    this.process = this.boot(['--no-open', '--port', '0'], IN_PAGE_PICKER, this.host.webEnv)
    this.url = await this.until(() => this.process.stdout.match(/(http:\/\/127\.0\.0\.1:\d+\S*)\s/)?.[1])
    this.api = await this.host.connect(this.url, {
      event: (sessionId, event) => this.#sessions.get(sessionId)?.live.push(event),
      question: (question) => this.questions.push(question),
    })
  }

  /** Stops DSH, with kill -9 by default, and starts it on the same home. Sessions stay usable. */
  async restart(signal?: NodeJS.Signals) {
    await this.process.kill(signal)
    await this.start()
  }

  async createSession({ preset, cwd = this.workspace }: { preset?: string; cwd?: string } = {}) {
    const { sessionId } = await this.api.session('create', { cwd, agentPreset: preset })
    const session = new Session(this, sessionId)
    this.#sessions.set(sessionId, session)
    return session
  }

  updateSettings(patch: object, namespace = 'swarm') {
    return this.api.updateSettings(namespace, patch)
  }

  nextQuestion() {
    return this.until(() => this.questions.shift())
  }

  /** Waits for a condition, but fails at once, with DSH's output, if DSH exits. */
  until<T>(condition: () => T | Promise<T>, timeoutMs?: number) {
    const dsh = this.process
    const whileRunning = () => {
      if (!dsh.running) throw new Error(`dsh web exited:\n${dsh.stdout}\n${dsh.stderr}`)
      return condition()
    }
    return until(Object.assign(whileRunning, { toString: () => String(condition) }), timeoutMs)
  }
}
