import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { Background } from './background.ts'
import { Checks } from './checks.ts'
import { Core } from './core.ts'
import type { Context, Disposer } from './dsh/types.ts'
import { Isolation } from './isolation.ts'
import { ActiveRuns } from './runs.ts'
import { SharedTree } from './shared-tree.ts'
import { Stores } from './store/store.ts'
import { wake } from './teams/mail.ts'
import { Teams } from './teams/teams.ts'
import { Tickets } from './tickets.ts'
import { noteChangedFiles } from './workers/changes.ts'
import { checkAnswer, checkRows } from './workers/checks.ts'
import { DirectWorkers } from './workers/direct.ts'
import { Requests } from './workers/requests.ts'
import { queueShellCommands } from './workers/shell.ts'
import { Workers } from './workers/workers.ts'

/** How long unloading waits for workers that do not stop. */
const UNLOAD_PATIENCE_MS = 4000

/** The core, with its callbacks wired to DSH and the disk. */
export class Swarm {
  readonly core: Core
  readonly runs: ActiveRuns
  readonly stores: Stores
  readonly background: Background
  readonly teams: Teams
  readonly isolation: Isolation
  readonly checks: Checks
  readonly ctx: Context
  isUnloaded = false
  readonly #tickets = new Tickets()
  readonly #sharedTree: SharedTree
  readonly #workers: Workers
  readonly #requests: Requests
  readonly #calls = new Set<Promise<unknown>>()

  constructor(ctx: Context, home: string, settings: unknown) {
    const core = () => this.core
    const tickets = this.#tickets
    const runs = new ActiveRuns(core)
    this.stores = new Stores(home, core)
    this.isolation = new Isolation(ctx, core, runs, this.stores)
    this.checks = new Checks(ctx, core, runs, this.isolation, tickets)
    this.#sharedTree = new SharedTree(core, runs)
    const teams = new Teams(ctx, this, tickets)
    const workers = new Workers(ctx, core, runs, teams, this.isolation)
    const requests = new Requests(ctx, core, tickets, workers)
    const direct = new DirectWorkers(core, requests)
    const callbacks: ConstructorParameters<typeof Core>[1] = {
      append: (effect) => runs.append(effect),
      closed: ({ run }) =>
        void Promise.all([this.#sharedTree.finish(run), this.isolation.finish(runs.get(run))]).then(() =>
          runs.close(run),
        ),
      inspect: (effect) => workers.inspect(effect),
      start: (effect) => {
        this.#sharedTree.workerStarting(effect)
        workers.start(effect)
      },
      request: (effect) => void direct.request(effect),
      // Stopping or waking an agent runs DSH's listeners, ours among them, which must not find the core in mid-call.
      stop: (effect) =>
        queueMicrotask(() => {
          workers.stop(effect)
          direct.stop(effect)
          this.checks.stopWorker(effect.worker)
        }),
      cancel: (effect) => queueMicrotask(() => workers.cancel(effect)),
      check: (effect) => void checkAnswer(this.core, effect),
      checkRows: (effect) => void checkRows(this.core, effect),
      collect: (effect) => void this.isolation.collect(effect),
      merge: (effect) => void this.isolation.merge(effect),
      verify: (effect) => queueMicrotask(() => void this.checks.verify(effect)),
      try: (effect) => queueMicrotask(() => void this.checks.try(effect)),
      stopTrial: ({ run }) => queueMicrotask(() => this.checks.stopTrial(run)),
      unlock: ({ run }) => this.checks.unlock(run),
      rebase: (effect) => void this.isolation.rebase(effect),
      admit: ({ ticket, lastTurn }) => tickets.admit(ticket, lastTurn),
      cut: (effect) => requests.cut(effect),
      judge: (effect) => requests.judge(effect),
      return: (effect) => teams.return(effect),
      ask: (effect) => teams.ask(effect),
      wake: (effect) => queueMicrotask(() => wake(this, effect)),
      busy: (effect) => teams.busy(effect),
    }
    this.core = new Core(settings, callbacks, (cause) => {
      ctx.logger.warn(cause)
      this.stores.forgetFolds()
      this.#sharedTree.abandon()
      this.checks.abandon()
      workers.abandon()
      direct.abandon()
      tickets.releaseAll()
      runs.abandon(cause)
      teams.abandon(cause)
    })
    this.ctx = ctx
    this.runs = runs
    this.teams = teams
    this.#workers = workers
    this.#requests = requests
    this.background = new Background(ctx)
  }

  listen(): Disposer[] {
    return [
      ...this.#workers.listen(),
      ...this.#requests.listen(),
      ...this.background.listen(),
      queueShellCommands(this.ctx, this.core, this.#tickets),
      noteChangedFiles(this.ctx, this.core),
      this.#sharedTree.listen(this.ctx),
    ]
  }

  /** Makes unloading wait for a call to report. */
  track<T>(call: Promise<T>) {
    this.#calls.add(call)
    return call.finally(() => this.#calls.delete(call))
  }

  /** Stops the workers and leaves their runs resumable. The listeners must still be in place. */
  async unload() {
    this.core.send({ unloading: {} })
    const settled = Promise.allSettled([...this.#calls, this.#workers.gone()])
    await Promise.race([settled, sleep(UNLOAD_PATIENCE_MS, undefined, { ref: false })])
    this.#sharedTree.close()
    // The runs stay locked until nothing more can reach the user's files, and their journals say what did.
    await this.isolation.close()
    this.checks.abandon()
    await nextTurn()
    this.isUnloaded = true
    this.#tickets.releaseAll()
    this.core.dispose()
    this.stores.dispose()
  }
}
