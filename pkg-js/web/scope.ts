import { isRunId, type Outline } from '../../generated/core.js'
import { placeOfSession } from '../dsh/sessions.ts'
import type { Context } from '../dsh/types.ts'
import type { Store } from '../store/store.ts'
import type { Swarm } from '../swarm.ts'
import { HttpError } from './http.ts'

/** A session, or one that it was branched from, with the time up to which they have the same history. */
interface Ancestor {
  session: string
  until: number
}

interface Place {
  workspace: string
  /** The session itself is first. */
  lineage: Ancestor[]
}

/** Finding a sleeping session's workspace reads its whole log, and an open tab asks twice a second. */
const places = new Map<string, Place>()

async function placeOf(ctx: Context, session: string): Promise<Place | undefined> {
  if (places.has(session)) return places.get(session)
  const { workspace, header } = await placeOfSession(ctx, session)
  if (!workspace) return undefined
  const { origin, parentSession, createdAt = Number.MAX_SAFE_INTEGER } = header ?? {}
  const source = origin === 'subagent' ? undefined : parentSession
  const lineage = [{ session, until: Number.MAX_SAFE_INTEGER }]
  if (source) {
    const earlier = (await placeOf(ctx, source))?.lineage ?? [{ session: source, until: createdAt }]
    lineage.push(...earlier.map(({ session, until }) => ({ session, until: Math.min(until, createdAt) })))
  }
  return places.set(session, { workspace, lineage }).get(session)
}

/** The runs that one session has opened, or has inherited. Every route reaches runs through this, and so no others. */
export class Scope {
  readonly swarm: Swarm
  readonly session: string
  readonly workspace: string
  readonly store: Store
  readonly #lineage: Ancestor[]

  private constructor(swarm: Swarm, session: string, { workspace, lineage }: Place) {
    this.swarm = swarm
    this.session = session
    this.store = swarm.stores.of(workspace)
    this.workspace = workspace
    this.#lineage = lineage
  }

  static async of(swarm: Swarm | undefined, session: unknown) {
    if (!swarm || swarm.isUnloaded) throw new HttpError(503, 'The swarm plugin is off.', 'off')
    if (typeof session !== 'string' || !session) throw new HttpError(400, 'A session is required.')
    const place = await placeOf(swarm.ctx, session)
    if (!place) throw new HttpError(404, 'There is no such session.')
    return new Scope(swarm, session, place)
  }

  /** Nothing unless the run is this session's. */
  async outline(id: string) {
    const isOurs = ({ openings }: Outline) =>
      openings.some(({ session, at }) => this.#lineage.some((it) => it.session === session && at <= it.until))
    const outline = isRunId(id) ? await this.store.outline(id, isOurs) : undefined
    return outline && isOurs(outline) ? outline : undefined
  }

  /** The run that a tool call in this session's log opened last, up to a time. */
  async openedBy(call: string, before: number) {
    for (const { session, until } of this.#lineage) {
      const id = await this.store.openedBy(session, call, Math.min(before, until))
      if (id) return id
    }
    return undefined
  }

  async has(id: string) {
    const { runs } = this.swarm
    return runs.get(runs.find(id) ?? 0)?.lead.id === this.session || Boolean(await this.outline(id))
  }

  /** Gives the id back, or throws. */
  async require(id: unknown) {
    const isOurs = typeof id === 'string' && (await this.has(id))
    if (!isOurs) throw new HttpError(404, 'This session has no such run.', 'gone')
    return id
  }
}
