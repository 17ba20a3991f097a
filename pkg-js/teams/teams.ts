// The teams that are loaded in this process, and the calls of their tools.

import { createHash } from 'node:crypto'
import { type DriveId, hindered, type Payload, type TicketId } from '../../generated/core.js'
import { now } from '../core.ts'
import { describeCall } from '../dsh/calls.ts'
import { describe } from '../dsh/messages.ts'
import { askUser } from '../dsh/questions.ts'
import { workspaceOf } from '../dsh/sessions.ts'
import type { Agent, Context, ToolCall } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'
import type { Tickets } from '../tickets.ts'
import { recordOf } from './mail.ts'

const short = (text: string) => createHash('sha256').update(text).digest('hex').slice(0, 12)

/** A team's id begins with its session's, so that the session's teams can be found without reading any. */
export const teamPrefix = (session: string) => `team-${short(session)}`

export interface LoadedTeam {
  id: string
  drive: DriveId
  lead: Agent
  /** Set while a role is at work. */
  work?: PromiseWithResolvers<void>
}

export class Teams {
  readonly #ctx: Context
  readonly #swarm: Swarm
  readonly #tickets: Tickets
  readonly #loaded = new Map<string, LoadedTeam>()
  readonly #calls = new Map<TicketId, { result: PromiseWithResolvers<string>; over: AbortController }>()

  constructor(ctx: Context, swarm: Swarm, tickets: Tickets) {
    this.#ctx = ctx
    this.#swarm = swarm
    this.#tickets = tickets
  }

  of(session: string) {
    return [...this.#loaded.values()].filter((team) => team.lead.id === session)
  }

  /** Loads a lead's stored teams, which takes up their open turns and undelivered messages. */
  async revive(lead: Agent) {
    for (const id of await this.#swarm.stores.of(workspaceOf(lead)).named(teamPrefix(lead.id))) {
      await this.#load(lead, id).catch((error) => this.#ctx.logger.warn(`swarm: ${describe(error)}`))
    }
  }

  /** Never throws: a team tool's error is a value. */
  async call(agent: Agent, { name: tool, arguments: args, callId, rootCallId, signal }: ToolCall) {
    const { core } = this.#swarm
    let isLoading = true
    try {
      const addressed = core.ask((host) => (host.isMember(agent.id) ? undefined : host.addressed(tool, args)))
      const id = addressed && teamPrefix(agent.id) + short(addressed.swarmId)
      const team = id ? await this.#load(agent, id, addressed.spawns ? addressed.swarmId : undefined) : undefined
      isLoading = false
      const wanted = { newRun: id ?? '', catalog: addressed?.spawns ?? false, providers: [] }
      const call = await describeCall(this.#ctx, agent, rootCallId ?? callId, args, wanted)
      signal.throwIfAborted()
      this.#requireJournal(team)
      return await this.#send(team?.drive, signal, (ticket) =>
        core.send({ teamCalled: { ticket, drive: team?.drive, tool, call } }),
      )
    } catch (error) {
      return core.ask((host) => host.teamError(describe(error), !isLoading))
    }
  }

  return({ ticket, text }: Payload<'return'>) {
    this.#calls.get(ticket)?.result.resolve(text)
  }

  ask({ drive, ticket, question }: Payload<'ask'>) {
    const [open, over] = [this.#swarm.drives.get(drive), this.#calls.get(ticket)?.over]
    if (!open || !over) return
    void Promise.resolve()
      .then(() => open.inCallContext(() => askUser(this.#ctx, open.lead, question, over.signal)))
      .then((answer) => this.#swarm.core.send({ userAnswered: { drive, ticket, answer } }))
  }

  busy({ drive, busy }: Payload<'busy'>) {
    const team = [...this.#loaded.values()].find((team) => team.drive === drive)
    team?.work?.resolve()
    if (!team || !busy) return
    team.work = Promise.withResolvers()
    this.#swarm.background.hold(team.lead, team.work.promise)
  }

  abandon(cause: string) {
    for (const { result } of this.#calls.values()) result.reject(new Error(cause))
  }

  async #send(drive: DriveId | undefined, signal: AbortSignal, send: (ticket: TicketId) => void) {
    const ticket = this.#tickets.next()
    const call = { result: Promise.withResolvers<string>(), over: new AbortController() }
    const stop = () => drive && this.#swarm.core.send({ teamCallStopped: { drive, ticket } })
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
    const journal = team && this.#swarm.drives.get(team.drive)?.run.journal
    if (journal?.problem) journal.retry()
    if (journal?.problem) throw hindered({ unwritableTeam: journal.problem })
  }

  /** With a `swarmId`, a team that is not stored is created. */
  async #load(lead: Agent, id: string, swarmId?: string) {
    const store = this.#swarm.stores.of(workspaceOf(lead))
    if (this.#loaded.has(id) || !(swarmId || store.has(id))) return this.#loaded.get(id)
    const call = await describeCall(this.#ctx, lead, '', null, { newRun: id, catalog: false, providers: [] })
    if (this.#loaded.has(id)) return this.#loaded.get(id)
    const run = store.take(id)
    const team: LoadedTeam = { id, lead, drive: 0 }
    const release = () => {
      this.#loaded.delete(id)
      team.work?.resolve()
      store.release(run)
    }
    this.#loaded.set(id, team)
    try {
      if (run.journal.isEmpty && !swarmId) return void release()
      const { closed } = this.#swarm.drives.open(lead, run, (host, drive) => {
        team.drive = drive
        host.openTeam(now(), drive, swarmId ?? '', call, run.journal.read(), recordOf(lead, id))
      })
      void this.#swarm.track(closed.then(() => run.journal.sync()).then(release))
      return team
    } catch (error) {
      release()
      throw error
    }
  }
}
