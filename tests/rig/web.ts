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

interface Place {
  preset?: string
  cwd?: string
  /** From `prepareGui`, for a session that the GUI lists. */
  workspaceId?: string
}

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

  async start(port = '0') {
    this.process = this.boot(['--no-open', '--port', port], IN_PAGE_PICKER, this.host.webEnv)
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

  async createSession({ preset, cwd = this.workspace, workspaceId }: Place = {}) {
    const place = workspaceId ? { workspaceId } : { cwd: this.host.spell?.(cwd) ?? cwd }
    const { sessionId } = await this.api.session('create', { ...place, agentPreset: preset })
    const session = new Session(this, sessionId)
    this.#sessions.set(sessionId, session)
    return session
  }

  /** Does what a first visit asks of the user: dismisses the welcome notice, and adds the workspace. Returns its id. */
  async prepareGui() {
    const { namespace, version } = this.host.welcomeNotice
    await this.updateSettings({ welcomeNoticeVersion: version }, namespace)
    return (await this.api.addWorkspace(this.workspace)).workspace.workspaceId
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
