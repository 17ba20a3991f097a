// Workers as DSH subagents: starts and stops them as the core says, and tells it what becomes of them.

import { AsyncLocalStorage } from 'node:async_hooks'
import { setImmediate as nextTurn } from 'node:timers/promises'
import {
  type Failure,
  historyOf,
  isShell,
  type Payload,
  type Start,
  taggedLabel,
  type WorkerId,
  withEnvironment,
} from '../../generated/core.js'
import type { Core } from '../core.ts'
import { type Child, startChild } from '../dsh/children.ts'
import { cleanFailure } from '../dsh/failures.ts'
import { discover } from '../dsh/features.ts'
import { withdraw } from '../dsh/inbox.ts'
import { codeOf, describe, isTyped, resultOf, textOf } from '../dsh/messages.ts'
import { canRelocate, relocate } from '../dsh/relocated.ts'
import { logOf } from '../dsh/sessions.ts'
import type { Agent, ChildResult, Context, Disposer, SessionEvent, ToolCall } from '../dsh/types.ts'
import type { Isolation } from '../isolation.ts'
import type { ActiveRuns } from '../runs.ts'
import type { Teams } from '../teams/teams.ts'
import { giveTeamTools } from '../teams/tools.ts'
import { equip } from './equipment.ts'
import { requireFolder, restoreLimits } from './limits.ts'
import { Orphans } from './orphans.ts'
import { steer } from './steering.ts'

export interface Worker {
  start: Start
  lead: Agent
  abort: AbortController
  ended: PromiseWithResolvers<ChildResult>
  /** Its worktree. */
  folder?: string
  /** What its commands need there. */
  env?: Record<string, string>
  agent?: Agent
  child?: Child
  answer: string
  partial: string
  failure?: Failure | undefined
  wasSteered?: boolean
}

/** What DSH sends to a parent on a child's behalf. The lead gets each answer once, in the digest. */
const ECHOES = ['subagent-settled', 'subagent-report', 'agent-message']

export class Workers {
  readonly #ctx: Context
  readonly #subagents
  readonly #agents
  readonly #core: () => Core
  readonly #runs: ActiveRuns
  readonly #teams: Teams
  readonly #isolation: Isolation
  readonly #orphans: Orphans
  readonly #byId = new Map<WorkerId, Worker>()
  readonly #byAgent = new Map<string, Worker>()
  /** Each start begins in a turn of the event loop of its own. */
  #turn = Promise.resolve()
  readonly #lives = new Set<Promise<void>>()
  /** Tells which worker a new agent is. Reserving its id instead makes DSH 0.1 read every stored session. */
  readonly #starting = new AsyncLocalStorage<Worker>()

  constructor(ctx: Context, core: () => Core, runs: ActiveRuns, teams: Teams, isolation: Isolation) {
    this.#isolation = isolation
    this.#teams = teams
    this.#ctx = ctx
    this.#subagents = ctx.subagents
    this.#agents = ctx.agents
    this.#core = core
    this.#runs = runs
    this.#orphans = new Orphans(ctx)
  }

  ofAgent(agent: string) {
    return this.#byAgent.get(agent)
  }

  listen(): Disposer[] {
    const ctx = this.#ctx
    return [
      ctx.on('agent/created', ({ agent }) => this.#adopt(agent)),
      ctx.on('agent/disposed', ({ agent }) => this.#core().send({ agentDisposed: { agent: agent.id } })),
      ctx.on('agent/disposed', ({ agent }) => this.#orphans.forget(agent.id)),
      ctx.on('tools/execute', (call, next) => {
        if (isShell(call.name)) this.#prepareCommand(call)
        return next()
      }),
      ctx.on('agent/pre-step', ({ agent, step, signal }, next) => {
        const worker = this.#byAgent.get(agent.id)
        if (worker && step === 1) this.#watchForStop(worker, signal)
        return next()
      }),
      ctx.on('subagent/end', ({ id, stopReason }) => this.#byAgent.get(id)?.ended.resolve({ stopReason })),
      ctx.on('session/event', (session, event) => {
        const worker = this.#byAgent.get(session.id)
        if (worker) this.#observe(worker, event)
        if (session.header.origin === 'subagent') this.#observeTools(session.id, event)
      }),
      ctx.on('agent/inbox/inserted', ({ agent, message: { id, source } }) => {
        const sender = ECHOES.includes(source.kind) ? this.#byAgent.get(source.senderSessionId ?? '') : undefined
        if (sender?.lead.id === agent.id) withdraw(agent, id)
      }),
      ctx.on('agent/inbox/inserted', ({ agent, message }) => {
        const worker = this.#byAgent.get(agent.id)
        if (!worker || worker.start.role || !isTyped(message)) return
        worker.wasSteered = true
        steer(agent, message)
      }),
    ]
  }

  inspect({ worker, agent, message }: Payload<'inspect'>) {
    const core = this.#core()
    void logOf(this.#ctx, agent).then((log) =>
      core.send({ inspected: { worker, history: log ? historyOf(log, message) : 'gone' } }),
    )
  }

  start(start: Start) {
    const run = this.#runs.get(start.run)
    if (!run) return
    const ended = Promise.withResolvers<ChildResult>()
    const worker: Worker = { start, lead: run.lead, abort: new AbortController(), ended, answer: '', partial: '' }
    this.#byId.set(start.worker, worker)
    const life = run.inCallContext(() => this.#live(worker)).finally(() => this.#lives.delete(life))
    this.#lives.add(life)
  }

  stop({ worker: id }: Payload<'stop'>) {
    const worker = this.#byId.get(id)
    if (!worker) return
    this.#core().send({ workerSaid: { worker: id, text: worker.partial } })
    worker.abort.abort()
    worker.agent?.cancel({ kind: 'parent' })
    this.#stopChild(worker)
  }

  cancel({ agent }: Payload<'cancel'>) {
    this.#agents.get(agent)?.cancel({ kind: 'parent' })
  }

  /** After a crash. The new core numbers its workers afresh, so it must hear nothing of these. */
  abandon() {
    for (const worker of this.#byId.keys()) this.stop({ worker })
    this.#byId.clear()
  }

  async gone() {
    await Promise.all(this.#lives)
  }

  #isCurrent(worker: Worker) {
    return this.#byId.get(worker.start.worker) === worker
  }

  #observe(worker: Worker, { type, data }: SessionEvent) {
    const id = worker.start.worker
    if (type === 'assistant/message') worker.answer = textOf(data.message.content)
    // The only place where DSH gives the cause of a child's failure.
    if (type === 'turn/end') worker.failure = data.reason.error && cleanFailure(data.reason.error)
    if (!this.#isCurrent(worker)) return
    if (type === 'user/message') this.#core().send({ workerHeard: { worker: id } })
  }

  /** Stop in its own session. With a message waiting, DSH would keep it open for ever. 0.1 may log no end of that turn. */
  #watchForStop(worker: Worker, turn: AbortSignal) {
    const { run, task } = worker.start
    const stop = () =>
      this.#isCurrent(worker) && this.#core().send({ controlled: { run, control: { stopTask: task } } })
    // DSH is still in the middle of cancelling it.
    turn.addEventListener('abort', () => turn.reason?.kind === 'user' && queueMicrotask(stop))
  }

  #observeTools(agent: string, { type, data }: SessionEvent) {
    if (type === 'tool/call') this.#core().send({ toolCalled: { agent, name: data.name, arguments: data.arguments } })
    if (type === 'tool/result') this.#core().send({ toolReturned: { agent, result: resultOf(data.message.content) } })
  }

  async #live(worker: Worker) {
    const id = worker.start.worker
    const send: Core['send'] = (event) => this.#isCurrent(worker) && this.#core().send(event)
    try {
      this.#turn = this.#turn.then(() => nextTurn())
      await this.#turn
      const place = await this.#starting.exit(() => this.#prepare(worker))
      worker.child = await this.#starting.run(worker, () => this.#begin(worker, place))
      send({ workerStarted: { worker: id, agent: worker.child.id, message: worker.child.message } })
      if (worker.abort.signal.aborted) this.#stopChild(worker)
      const { stopReason, output, diagnostic } = await (worker.child.result ?? worker.ended.promise).catch(
        (error): ChildResult => ({ stopReason: 'error', diagnostic: describe(error) }),
      )
      const answer = worker.agent ? worker.answer : textOf(output)
      const failure = worker.failure ?? (diagnostic ? { code: 'UNKNOWN', message: describe(diagnostic) } : undefined)
      const [partial, wasSteered] = [worker.partial || answer, Boolean(worker.wasSteered)]
      send({ workerEnded: { worker: id, end: { stopReason, answer, partial, failure, wasSteered } } })
    } catch (error) {
      send({ startFailed: { worker: id, code: codeOf(error), message: describe(error) } })
    } finally {
      if (this.#isCurrent(worker)) this.#byId.delete(id)
      if (worker.agent && this.#byAgent.get(worker.agent.id) === worker) this.#byAgent.delete(worker.agent.id)
      // Sockets and timers keep their async context, and with it this worker, long after it has ended.
      Object.assign(worker, { agent: undefined, child: undefined, answer: '', partial: '' })
    }
  }

  /** Completes the worker's label and prompt, and gives what its start needs to put it in its worktree. */
  async #prepare(worker: Worker) {
    const { start, lead, abort } = worker
    const run = this.#runs.get(start.run)
    start.label = taggedLabel(start.label, start.access, Boolean(start.worktree))
    if (run) start.prompt = await this.#orphans.promptFor(run, start)
    if (!start.worktree) return {}
    if (!canRelocate(this.#ctx)) throw new Error(discover('workerFolder'))
    const { cwd, env, prompt } = await this.#isolation.checkout(start, start.worktree)
    worker.folder = cwd
    worker.env = env
    start.prompt = prompt
    abort.signal.throwIfAborted()
    return relocate(this.#ctx, lead, worker.folder, start)
  }

  /** A command counts toward the outermost run above its agent, since that is the one that gets resumed. */
  #prepareCommand(call: ToolCall) {
    const { agent, name, arguments: args } = call
    let owner: Worker | undefined
    for (let it = agent; it; it = this.#agents.get(it.session.header.parentSession ?? '')) {
      owner = this.#byAgent.get(it.id) ?? owner
    }
    const folder = owner && this.#runs.get(owner.start.run)?.held.folder
    if (agent && owner && folder) this.#orphans.record(agent.id, folder, owner.start.task, Object(args).command ?? '')
    const [{ command }, variables] = [Object(args), Object.entries(owner?.env ?? {})]
    if (typeof command === 'string' && variables.length > 0)
      call.arguments = { ...Object(args), command: withEnvironment(name, command, variables) }
  }

  #begin({ start: given, lead, abort }: Worker, place: { agent?: string; cwd?: string }) {
    const start = { ...given, ...place }
    abort.signal.throwIfAborted()
    // A live agent would take the message without passing through #adopt, and so without its limits.
    if (start.agent && this.#agents.get(start.agent)) throw new Error('it is busy with a message from elsewhere')
    return startChild(this.#subagents, lead, start, abort.signal)
  }

  #stopChild({ child }: Worker) {
    child?.stop().catch((error) => this.#ctx.logger.warn(`swarm: could not stop ${child.id}: ${describe(error)}`))
  }

  /** A throw here refuses the agent's creation. */
  #adopt(agent: Agent) {
    const core = this.#core()
    const { origin, parentSession: parent } = agent.session.header
    if (origin !== 'subagent' || !parent) return
    // The context flows on into the worker's whole life, so only the first agent in it is the worker.
    const worker = this.#starting.getStore()
    if (worker && !worker.agent && !worker.child && this.#isCurrent(worker) && worker.lead.id === parent) {
      worker.abort.signal.throwIfAborted()
      if (worker.folder) requireFolder(agent, worker.folder)
      equip(agent, worker.start)
      worker.agent = agent
      this.#byAgent.set(agent.id, worker)
      if (worker.start.role) giveTeamTools(agent, this.#teams, 'role')
      core.send({ workerCreated: { worker: worker.start.worker, agent: agent.id } })
    } else {
      core.ask((engine) => engine.checkDescendant(parent))
      const restored = restoreLimits(agent)
      core.send({ descendantCreated: { agent: agent.id, parent } })
      return restored
    }
  }
}
