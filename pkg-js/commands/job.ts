// `/swarm run` and `/swarm resume`: one call of the batch tool, made in the lead's place.

import { randomUUID } from 'node:crypto'
import { type Command, type JobOutcome, Meter } from '../../generated/core.js'
import type { Request } from '../batches.ts'
import { describe } from '../dsh/messages.ts'
import { allowDirectCalls } from '../dsh/presentation.ts'
import type { Agent } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'
import { JOB_CALL } from '../web/protocol.ts'
import type { JobFile } from './job-file.ts'
import { runNamed, say, sayWhy } from './replies.ts'
import type { StandInCall, Turn } from './stand-in.ts'
import { catchSignals, exitWith, log, showProgress } from './terminal.ts'

type JobCommand = Extract<Command, { name: 'run' | 'resume' }>

const PAUSED = 3
export const REFUSED = 2

/** What the batch tool does for a call that is a job's. */
export interface JobHooks extends Pick<Request, 'isJob' | 'onReport'> {
  /** Stops the call before its run has opened. */
  signal: AbortSignal
  onOpen(runId: string): void
  onRefusal(error: unknown): void
}

export class Jobs {
  readonly #swarm: Swarm
  readonly #tool: string
  readonly #calls = new Map<string, JobHooks>()

  constructor(swarm: Swarm, tool: string) {
    this.#swarm = swarm
    this.#tool = tool
  }

  hooksOf(callId: string) {
    return this.#calls.get(callId)
  }

  async *inGui(lead: Agent, line: string, command: JobCommand): Turn {
    try {
      const { reply } = yield* this.#call(lead, line, command, { signal: new AbortController().signal, onOpen() {} })
      return verbatim(say(this.#swarm, reply))
    } catch (error) {
      return verbatim(sayWhy(this.#swarm, error))
    }
  }

  /** DSH prints the last message, which is therefore the JSON. */
  async *inHeadless(lead: Agent, line: string, command: JobCommand): Turn {
    const swarm = this.#swarm
    const stop = new AbortController()
    let endProgress: (() => void) | undefined
    const releaseSignals = catchSignals(() => {
      exitWith(PAUSED)
      log(say(swarm, 'stopping'))
      if (endProgress) swarm.core.send({ unloading: {} })
      else stop.abort()
    })
    const onOpen = (runId: string) => {
      const [meter, handle] = [new Meter(), swarm.runs.find(runId) ?? 0]
      log(say(swarm, { opened: { run: runId } }))
      endProgress = showProgress(() => {
        const progress = swarm.core.ask((engine) => meter.read(engine, handle, Date.now()))
        return progress && say(swarm, progress)
      })
    }
    exitWith(1)
    try {
      const outcome = yield* this.#call(lead, line, command, { signal: stop.signal, onOpen })
      log(say(swarm, outcome.reply))
      exitWith(outcome.exitCode)
      return outcome.json
    } catch (thrown) {
      const error = stop.signal.aborted ? say(swarm, 'stoppedBeforeStart') : describe(thrown)
      log(error)
      exitWith(endProgress ? 1 : REFUSED)
      return JSON.stringify({ error })
    } finally {
      endProgress?.()
      releaseSignals()
    }
  }

  /** Throws why no run began, or why it left no report. */
  async *#call(
    lead: Agent,
    line: string,
    command: JobCommand,
    { signal, onOpen }: Pick<JobHooks, 'signal' | 'onOpen'>,
  ): AsyncGenerator<StandInCall, JobOutcome, string> {
    const { core } = this.#swarm
    const job = await this.#read(lead, command)
    const id = `${JOB_CALL}${randomUUID().replaceAll('-', '')}`
    let outcome: JobOutcome | undefined
    let refused: unknown
    this.#calls.set(id, {
      signal,
      isJob: command.name === 'run',
      onOpen,
      onRefusal(error) {
        refused = error
      },
      onReport(run, files) {
        outcome = core.ask(() => run.outcome(files))
      },
    })
    const restoreMode = allowDirectCalls(lead)
    try {
      const result = yield { id, tool: this.#tool, args: job.args, thought: line.trim() }
      if (outcome) return outcome
      // DSH itself may have denied the call.
      throw job.locate(refused ?? new Error(result.replace(/^Error: /, '')))
    } finally {
      restoreMode()
      this.#calls.delete(id)
    }
  }

  async #read(lead: Agent, command: JobCommand): Promise<JobFile> {
    if (command.name === 'run') return (await import('./job-file.ts')).readJob(this.#swarm, lead, command.file)
    const run = await runNamed(this.#swarm, lead, command.run)
    const description = this.#swarm.core.ask(() => run.outline())?.title ?? command.run
    return { args: { description, resume_run: command.run }, locate: (error) => error }
  }
}

/** The GUI shows a message as Markdown. */
export function verbatim(text: string) {
  const fence = '`'.repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1)
  return `${fence}text\n${text}\n${fence}`
}
