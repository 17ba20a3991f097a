import { isRunId, type Outline } from '../../generated/core.js'
import { workspaceOfSession } from '../dsh/sessions.ts'
import type { Store } from '../store/store.ts'
import type { Swarm } from '../swarm.ts'
import { HttpError } from './http.ts'

/** Finding a sleeping session's workspace reads its whole log, and an open tab asks twice a second. */
const workspaces = new Map<string, string>()

/** The runs that one session has opened. Every route reaches runs through this, and so reaches no others. */
export class Scope {
  readonly swarm: Swarm
  readonly session: string
  readonly workspace: string
  readonly store: Store

  private constructor(swarm: Swarm, session: string, workspace: string) {
    this.swarm = swarm
    this.session = session
    this.workspace = workspace
    this.store = swarm.stores.of(workspace)
  }

  static async of(swarm: Swarm | undefined, session: unknown) {
    if (!swarm || swarm.isUnloaded) throw new HttpError(503, 'The swarm plugin is off.')
    if (typeof session !== 'string' || !session) throw new HttpError(400, 'A session is required.')
    const workspace = workspaces.get(session) ?? (await workspaceOfSession(swarm.ctx, session))
    if (!workspace) throw new HttpError(404, 'There is no such session.')
    workspaces.set(session, workspace)
    return new Scope(swarm, session, workspace)
  }

  /** Nothing unless this session has opened the run. */
  async outline(id: string) {
    const isOurs = ({ openings }: Outline) => openings.some(({ session }) => session === this.session)
    const outline = isRunId(id) ? await this.store.outline(id, isOurs) : undefined
    return outline && isOurs(outline) ? outline : undefined
  }

  async has(id: string) {
    const { runs } = this.swarm
    return runs.get(runs.find(id) ?? 0)?.lead.id === this.session || Boolean(await this.outline(id))
  }

  /** Gives the id back, or throws. */
  async require(id: unknown) {
    if (typeof id !== 'string' || !(await this.has(id))) throw new HttpError(404, 'This session has no such run.')
    return id
  }
}
