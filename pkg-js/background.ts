// Work that ends after its tool call has returned, and how word of it reaches the lead: once, and without polling.

import { deliver } from './dsh/inbox.ts'
import { inUserLanguage } from './dsh/language.ts'
import { describe, message, SOURCE, textOf } from './dsh/messages.ts'
import type { Agent, Context, Disposer } from './dsh/types.ts'

/** What DSH gives as the reason when it ends a job because it is shutting down. */
const TEARDOWN = ['owner disposed', 'jobs service disposed']

const notice = (text: string) =>
  message(text, {
    kind: SOURCE,
    form: 'notice',
    summary: inUserLanguage({ en: 'A swarm has news', zh: '蜂群有新消息' }),
  })

export class Background {
  readonly #ctx: Context
  readonly #work = new Map<Promise<unknown>, Agent>()
  /** By job id: what takes the place of DSH's notice that the job has ended. */
  readonly #outputs = new Map<string, string>()

  constructor(ctx: Context) {
    this.#ctx = ctx
  }

  listen(): Disposer[] {
    return [
      // DSH knows best whether a job's end is news: it is not if the lead killed the job or is waiting for it.
      this.#ctx.on('agent/inbox/inserted', ({ agent, message: { id, content, source } }) => {
        const isOfJob = this.#outputs.size > 0 && (source.plugin ?? source.kind) === 'tool-jobs'
        const output = isOfJob && this.#outputs.get(textOf(content).split(' ')[2])
        if (output) agent.inbox.replace(id, notice(output))
      }),
      // Headless DSH exits when the lead's turn ends, so that turn is held until there is news or no work is left.
      this.#ctx.on('agent/turn-stopping', async ({ agent, signal }) => {
        if (!this.#ctx.get('headlessStartup')) return
        const stopped = new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }))
        for (let work = this.#of(agent); work.length > 0; work = this.#of(agent)) {
          if (signal.aborted || agent.inbox.hasPending) return
          await Promise.race([stopped, ...work])
          await new Promise(setImmediate)
        }
      }),
    ]
  }

  isLive(lead: Agent) {
    return this.#ctx.get('agents')?.get(lead.id) === lead
  }

  /** Wakes an idle lead, unless `quietly`: then it reads the text with its next message. */
  tell(lead: Agent, text: string, quietly = false) {
    if (this.isLive(lead)) deliver(lead, quietly ? 'inject' : 'steer', notice(text))
  }

  /** Keeps a headless DSH alive until `work` settles. */
  hold(lead: Agent, work: Promise<unknown>) {
    const held: Promise<unknown> = Promise.allSettled([work]).then(() => this.#work.delete(held))
    this.#work.set(held, lead)
  }

  /**
   * Makes `work` a DSH job, so that the stock job tools read and stop it, and returns the job's id. Where the lead has
   * no job tools or too many jobs, the work goes on all the same.
   */
  job(lead: Agent, label: string, work: Promise<string>, stop: AbortController): string | undefined {
    const cancel = (reason?: string) => stop.abort(TEARDOWN.includes(reason ?? '') ? 'unload' : undefined)
    const output = work.catch((error) => `Error: ${describe(error)}`)
    const done = output.then((text) => {
      if (!id) this.tell(lead, text)
      else {
        this.#outputs.set(id, text)
        setImmediate(() => this.#outputs.delete(id))
      }
      return { status: 'completed', output: text, result: text }
    })
    const id = this.#start(lead, { kind: 'swarm', label, run: () => ({ cancel, done }) })
    this.hold(lead, done)
    return id
  }

  #start(lead: Agent, job: object) {
    const jobs = this.#ctx.get('jobs')
    try {
      return jobs?.start({ ...job, owner: jobs.events ? lead.id : lead })
    } catch {
      return undefined
    }
  }

  #of(lead: Agent) {
    return [...this.#work].flatMap(([work, owner]) => (owner === lead ? [work] : []))
  }
}
