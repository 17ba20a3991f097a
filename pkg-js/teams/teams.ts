// The teams that are loaded in this process, and the calls of their tools.

import { createHash } from 'node:crypto'
import {
  addressedTeam,
  hostError,
  type LeadRecord,
  type Payload,
  type RunHandle,
  type TicketId,
  teamError,
  type UserAct,
} from '../../generated/core.js'
import type { Background } from '../background.ts'
import type { Core } from '../core.ts'
import { describeCall } from '../dsh/calls.ts'
import { describe } from '../dsh/messages.ts'
import { askUser } from '../dsh/questions.ts'
import { eventsOf, lostCallOf, workspaceOf } from '../dsh/sessions.ts'
import type { Agent, Context, ToolCall } from '../dsh/types.ts'
import type { ActiveRuns } from '../runs.ts'
import type { Store, Stores } from '../store/store.ts'
import type { Tickets } from '../tickets.ts'

const short = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 12)

/** A team's id begins with its session's, so that the session's teams can be found without reading any. */
export const teamPrefix = (session: string) => `team-${short(session)}`

/** The role that a subagent of this session is, whether or not its team is loaded. */
export async function roleOf(store: Store, session: string, agent: string) {
  for (const team of await store.named(teamPrefix(session))) {
    const name = (await store.read(team))?.addressee(agent, undefined)
    if (name) return { team, name }
  }
  return undefined
}

function recordOf({ session }: Agent, team: string): LeadRecord {
  const last = eventsOf(session).findLast((event) => event.type === 'user/message' && event.data.source.team === team)
  return {
    readThrough: (last?.type === 'user/message' && last.data.source.through) || 0,
    lostCall: lostCallOf(session),
  }
}

export interface TeamServices {
  core: Core
  runs: ActiveRuns
  stores: Stores
  background: Background
  /** Makes unloading wait for this. */
  track<T>(work: Promise<T>): Promise<T>
}

export interface LoadedTeam {
  id: string
  run: RunHandle
  lead: Agent
  /** Set while a role is at work. */
  work?: PromiseWithResolvers<void>
}

export class Teams {
  readonly #ctx: Context
  readonly #services: TeamServices
  readonly #tickets: Tickets
  readonly #loaded = new Map<string, LoadedTeam>()
  readonly #calls = new Map<TicketId, { result: PromiseWithResolvers<string>; over: AbortController }>()

  constructor(ctx: Context, services: TeamServices, tickets: Tickets) {
    this.#ctx = ctx
    this.#services = services
    this.#tickets = tickets
  }

  of(session: string) {
    return [...this.#loaded.values()].filter((team) => team.lead.id === session)
  }

  /** Loads a lead's stored teams, which takes up their open turns and undelivered messages. */
  async revive(lead: Agent) {
    for (const id of await this.#services.stores.of(workspaceOf(lead)).named(teamPrefix(lead.id))) {
      await this.#load(lead, id).catch((error) => this.#ctx.logger.warn(`swarm: ${describe(error)}`))
    }
  }

  /** The user lets a team go on, perhaps with a message for one of its roles. */
  async resume(lead: Agent, id: string, act: UserAct) {
    // A branch of a session may read its teams, but not lead them.
    const team = id.startsWith(teamPrefix(lead.id)) && (await this.#load(lead, id))
    if (!team) return
    const call = await describeCall(this.#ctx, lead, '', null, {
      newRun: id,
      catalog: Boolean(act.model),
      providers: [],
    })
    this.#requireJournal(team)
    this.#services.core.send({ userActed: { run: team.run, call, act } })
  }

  /** Never throws: a team tool's error is a value. */
  async call(agent: Agent, { name: tool, arguments: args, callId, rootCallId, signal }: ToolCall) {
    const { core } = this.#services
    let isLoading = true
    try {
      const addressed = core.ask((engine) => (engine.owns(agent.id) ? undefined : addressedTeam(tool, args)))
      const id = addressed && teamPrefix(agent.id) + short(addressed.swarmId)
      const team = id ? await this.#load(agent, id, addressed.spawns ? addressed.swarmId : undefined) : undefined
      isLoading = false
      const wanted = { newRun: id ?? '', catalog: addressed?.spawns ?? false, providers: [] }
      const call = await describeCall(this.#ctx, agent, rootCallId ?? callId, args, wanted)
      signal.throwIfAborted()
      this.#requireJournal(team)
      return await this.#send(team?.run, signal, (ticket) =>
        core.send({ teamCalled: { ticket, run: team?.run, tool, call } }),
      )
    } catch (error) {
      return core.ask(() => teamError(describe(error), !isLoading))
    }
  }

  return({ ticket, text }: Payload<'return'>) {
    this.#calls.get(ticket)?.result.resolve(text)
  }

  ask({ run, ticket, question }: Payload<'ask'>) {
    const [open, over] = [this.#services.runs.get(run), this.#calls.get(ticket)?.over]
    if (!open || !over) return
    void Promise.resolve()
      .then(() => open.inCallContext(() => askUser(this.#ctx, open.lead, question, over.signal)))
      .then((answer) => this.#services.core.send({ userAnswered: { run, ticket, answer } }))
  }

  busy({ run, busy }: Payload<'busy'>) {
    const team = [...this.#loaded.values()].find((team) => team.run === run)
    team?.work?.resolve()
    if (!team || !busy) return
    team.work = Promise.withResolvers()
    this.#services.background.hold(team.lead, team.work.promise)
  }

  abandon(cause: string) {
    for (const { result } of this.#calls.values()) result.reject(new Error(cause))
  }

  async #send(run: RunHandle | undefined, signal: AbortSignal, send: (ticket: TicketId) => void) {
    const ticket = this.#tickets.next()
    const call = { result: Promise.withResolvers<string>(), over: new AbortController() }
    const stop = () => run && this.#services.core.send({ teamCallStopped: { run, ticket } })
    this.#calls.set(ticket, call)
    signal.addEventListener('abort', stop)
    try {
      send(ticket)
      return await call.result.promise
    } finally {
      signal.removeEventListener('abort', stop)
      this.#calls.delete(ticket)
      call.over.abort()
    }
  }

  #requireJournal(team: LoadedTeam | undefined) {
    const journal = team && this.#services.runs.get(team.run)?.held.journal
    if (journal?.problem) journal.retry()
    if (journal?.problem) throw hostError({ unwritableTeam: journal.problem })
  }

  /** With a `swarmId`, a team that is not stored is created. */
  async #load(lead: Agent, id: string, swarmId?: string) {
    const store = this.#services.stores.of(workspaceOf(lead))
    if (this.#loaded.has(id) || !(swarmId || store.has(id))) return this.#loaded.get(id)
    const call = await describeCall(this.#ctx, lead, '', null, { newRun: id, catalog: false, providers: [] })
    // Most of the reading is done before the lock is taken, so that a second call finds the team loaded, not busy.
    await store.read(id)
    if (this.#loaded.has(id)) return this.#loaded.get(id)
    const held = store.take(id)
    const team: LoadedTeam = { id, lead, run: 0 }
    const release = () => {
      this.#loaded.delete(id)
      team.work?.resolve()
      store.release(held)
    }
    this.#loaded.set(id, team)
    try {
      if (held.journal.size === 0 && !swarmId) return void release()
      const stored = store.foldNow(id)
      const { closed } = this.#services.runs.open({ lead, store, held }, (engine, run) => {
        team.run = run
        engine.openTeam(Date.now(), run, swarmId ?? '', call, stored, recordOf(lead, id))
      })
      void this.#services.track(closed.then(() => held.journal.sync()).then(release))
      return team
    } catch (error) {
      release()
      throw error
    }
  }
}
