import { workspaceOfSession } from '../dsh/sessions.ts'
import type { Store } from '../store/store.ts'
import type { Swarm } from '../swarm.ts'
import { Refusal } from './http.ts'

/** Finding a sleeping session's workspace reads its whole log, and an open tab asks twice a second. */
const workspaces = new Map<string, string>()

/** The runs that one session has driven. Every route reaches runs through this, and so reaches no others. */
export class Scope {
  readonly swarm: Swarm
  readonly session: string
  readonly store: Store

  private constructor(swarm: Swarm, session: string, store: Store) {
    this.swarm = swarm
    this.session = session
    this.store = store
  }

  static async of(swarm: Swarm | undefined, session: unknown) {
    if (!swarm || swarm.isUnloaded) throw new Refusal(503, 'The swarm plugin is off.')
    if (typeof session !== 'string' || !session) throw new Refusal(400, 'A session is required.')
    const workspace = workspaces.get(session) ?? (await workspaceOfSession(swarm.ctx, session))
    if (!workspace) throw new Refusal(404, 'There is no such session.')
    workspaces.set(session, workspace)
    return new Scope(swarm, session, swarm.stores.of(workspace))
  }

  async find(id: unknown) {
    const { core } = this.swarm
    const run = typeof id === 'string' && core.ask((host) => host.isRunId(id)) ? await this.store.read(id) : undefined
    return run?.journal.includes(core.ask((host) => host.openedIn(this.session))) ? run : undefined
  }

  async get(id: unknown) {
    const run = await this.find(id)
    if (!run) throw new Refusal(404, 'This session has no such run.')
    return run
  }

  /** The newest stored run that a call opened. */
  async openedBy(call: string) {
    const [run] = await this.store.mentioning([this.swarm.core.ask((host) => host.openedBy(this.session, call))])
    return run?.id
  }
}
