// Finds the files that change while workers share the user's tree, also where a shell command changes them.

import { realpath } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { changedFiles, type RunHandle, type Start, type Writer, writing } from '../generated/core.js'
import type { Core } from './core.ts'
import { workspaceOf } from './dsh/sessions.ts'
import type { Agent, Context } from './dsh/types.ts'
import { Workspace } from './files/workspace.ts'
import { filesBelow } from './git/disk.ts'
import { listFiles } from './git/repository.ts'
import { keepContent, recordToolEdit } from './git/tool-edits.ts'
import type { ActiveRuns } from './runs.ts'

/** A tree that takes longer than this to list is not watched. */
const PATIENCE_MS = 10_000
/** Surveys rest for this many times as long as they take. */
const REST = 4

async function survey(folder: string, signal: AbortSignal) {
  const { files } = await listFiles(folder, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]))
  return new Map([...files].map(([path, { mtimeMs, size, mode, ino }]) => [path, `${mtimeMs} ${size} ${mode} ${ino}`]))
}

/** Also of a file that does not exist yet. */
const realPathOf = (path: string): Promise<string> =>
  realpath(path).catch(async () =>
    dirname(path) === path ? path : join(await realPathOf(dirname(path)), basename(path)),
  )

/** An undo lists a file whose edit could not be kept among those that it leaves. */
function tolerate<T>(action: () => T) {
  try {
    return action()
  } catch {
    return undefined
  }
}

/** One run's view of the tree. */
class Watch {
  /** Resolves once the files' first state is known. */
  readonly ready: Promise<unknown>
  readonly #core: Core
  readonly #run: RunHandle
  readonly #survey: () => Promise<Map<string, string> | undefined>
  readonly #folder: string
  readonly #toolsDone: () => Promise<unknown>
  readonly #finishing = new AbortController()
  /** The calls since the last survey, each with whether it has ended. */
  readonly #writers = new Map<Writer, boolean>()
  /** None outside a repository. */
  #files: Map<string, string> | undefined
  #turn: Promise<unknown>
  #isDue = false

  constructor(core: Core, run: RunHandle, folder: string, signal: AbortSignal, toolsDone: () => Promise<unknown>) {
    this.#folder = folder
    this.#toolsDone = toolsDone
    this.#core = core
    this.#run = run
    this.#survey = () => survey(folder, signal).catch(() => undefined)
    this.#turn = this.ready = this.#survey().then((files) => {
      this.#files = files
    })
  }

  begin(writer: Writer) {
    if (this.#files) this.#writers.set(writer, false)
  }

  end(writer: Writer) {
    if (!this.#files) return
    this.#writers.set(writer, true)
    if (writer.isCommand) this.#schedule()
  }

  abandon() {
    this.#files = undefined
  }

  async finish() {
    this.#finishing.abort()
    this.#schedule()
    await this.#turn
  }

  #schedule() {
    if (this.#isDue) return
    this.#isDue = true
    this.#turn = this.#turn
      .then(async () => {
        this.#isDue = false
        const start = performance.now()
        await this.#compare()
        await sleep((performance.now() - start) * REST, undefined, { signal: this.#finishing.signal })
      })
      .catch(() => 'The run is finishing.')
  }

  async #compare() {
    const before = this.#files
    const ended = [...this.#writers].filter(([, hasEnded]) => hasEnded)
    const after = before && (await this.#survey())
    // A file tool writes a draft and renames it. That draft is no file of the user's.
    await Promise.race([this.#toolsDone(), sleep(PATIENCE_MS, undefined, { ref: false })])
    if (!after || !this.#files) return
    const look = filesBelow(this.#folder)
    for (const path of after.keys()) if (!before.has(path) && !look(path)) after.delete(path)
    const all = new Set([...before.keys(), ...after.keys()])
    const paths = [...all].filter((path) => before.get(path) !== after.get(path))
    if (paths.length > 0)
      this.#core.send({ treeChanged: { run: this.#run, paths, writers: [...this.#writers.keys()] } })
    this.#files = after
    for (const [writer] of ended) this.#writers.delete(writer)
  }
}

export class SharedTree {
  readonly #core: () => Core
  readonly #runs: ActiveRuns
  readonly #watches = new Map<RunHandle, Watch>()
  readonly #closing = new AbortController()
  /** The latest call of a file tool on each file. Calls take turns, so that each one's change is its own. */
  readonly #turns = new Map<string, Promise<unknown>>()

  constructor(core: () => Core, runs: ActiveRuns) {
    this.#core = core
    this.#runs = runs
  }

  /** A batch is watched from the start of its first worker that can write there. */
  workerStarting({ run: id, access, worktree, role }: Start) {
    const run = this.#runs.get(id)
    if (!run || access !== 'full' || worktree || role || this.#watches.has(id)) return
    const toolsDone = () => Promise.allSettled(this.#turns.values())
    this.#watches.set(id, new Watch(this.#core(), id, workspaceOf(run.lead), this.#closing.signal, toolsDone))
  }

  listen(ctx: Context) {
    return ctx.on('tools/execute', async ({ agent, name, arguments: args }, next) => {
      if (!agent || this.#watches.size === 0) return next()
      const { writers } = this.#core().ask((engine) => writing(engine, agent.id, name, args))
      const watched = writers.map(([run, writer]) => ({ watch: this.#watches.get(run), writer }))
      for (const { watch, writer } of watched) await watch?.ready.then(() => watch.begin(writer))
      try {
        const paths = this.#core().ask((engine) => changedFiles(engine, agent.id, name, args))
        return await (paths.length > 0 ? this.#record(ctx, agent, paths, writers, next) : next())
      } finally {
        for (const { watch, writer } of watched) watch?.end(writer)
      }
    })
  }

  /** Keeps what a call of a file tool replaces, for an undo. */
  async #record<T>(
    ctx: Context,
    agent: Agent,
    paths: string[],
    writers: [RunHandle, Writer][],
    call: () => Promise<T>,
  ) {
    const { cwd } = new Workspace(ctx, agent)
    const files = new Set(await Promise.all(paths.map((path) => realPathOf(resolve(cwd, path)))))
    const tasks = new Map(writers.map(([run, { task }]) => [this.#runs.get(run)?.held.folder, task]))
    const done = Promise.allSettled([...files].map((file) => this.#turns.get(file))).then(async () => {
      const records = [...tasks].flatMap(([run, task]) =>
        [...files].map((file) =>
          tolerate(() => {
            if (!run) return undefined
            const before = keepContent(run, file)
            return () => {
              const after = keepContent(run, file)
              if (after !== before) recordToolEdit(run, { task, file, before, after })
            }
          }),
        ),
      )
      const result = await call()
      if (!Object(result).isError) for (const record of records) tolerate(() => record?.())
      return result
    })
    for (const file of files) this.#turns.set(file, done)
    return done.finally(() => [...files].map((file) => this.#turns.get(file) === done && this.#turns.delete(file)))
  }

  /** Takes a last look, so that the run's result has every change. */
  async finish(run: RunHandle) {
    const watch = this.#watches.get(run)
    this.#watches.delete(run)
    await watch?.finish().catch(() => 'The journal has the same list.')
  }

  /** After a crash. The new core does not know these runs. */
  abandon() {
    for (const watch of this.#watches.values()) watch.abandon()
    this.#watches.clear()
  }

  close() {
    this.#closing.abort()
  }
}
