// Workers without tools, as requests straight to DSH's model service. They have no agent and leave no session.

import { setImmediate as nextTurn } from 'node:timers/promises'
import { type Payload, plainSystemPrompt, type WorkerEnd, type WorkerId } from '../../generated/core.js'
import type { Core } from '../core.ts'
import { cleanFailure } from '../dsh/failures.ts'
import { describe, message } from '../dsh/messages.ts'
import type { LlmRequest } from '../dsh/types.ts'
import type { Requests } from './requests.ts'
import { Slices } from './slices.ts'

export class DirectWorkers {
  readonly #core: () => Core
  readonly #requests: Requests
  readonly #live = new Map<WorkerId, AbortController>()
  readonly #system = plainSystemPrompt()
  readonly #slices = new Slices()

  constructor(core: () => Core, requests: Requests) {
    this.#core = core
    this.#requests = requests
  }

  async request({ worker, agent, model, turns }: Payload<'request'>) {
    const abort = new AbortController()
    this.#live.set(worker, abort)
    // Each request that is made lets the core start another, so without this DSH would get no turn until all had.
    await nextTurn()
    const reply = { kind: 'model', provider: model.provider, model: model.model }
    const messages = turns.map((text, at) =>
      at % 2 === 0 ? message(text, { kind: 'user' }) : { ...message(text, reply), role: 'assistant' },
    )
    const end = await this.#answer({ ...model, system: this.#system, messages, sessionId: agent, signal: abort.signal })
    await this.#slices.wait()
    if (this.#live.get(worker) !== abort) return
    this.#live.delete(worker)
    this.#core().send({ workerEnded: { worker, end } })
  }

  stop({ worker }: Payload<'stop'>) {
    this.#live.get(worker)?.abort()
  }

  /** After a crash. The new core numbers its workers afresh, so it must hear nothing of these. */
  abandon() {
    for (const abort of this.#live.values()) abort.abort()
    this.#live.clear()
  }

  async #answer(request: LlmRequest & { sessionId: string }): Promise<WorkerEnd> {
    const end: WorkerEnd = { stopReason: 'error', answer: '', partial: '' }
    try {
      do {
        end.partial = ''
        for await (const chunk of this.#requests.stream(request, request.sessionId, { slices: this.#slices })) {
          if (chunk.type === 'text-delta') end.partial += chunk.text
          if (chunk.type !== 'finish') continue
          end.stopReason = chunk.reason.kind === 'stop' ? 'completed' : chunk.reason.kind
          end.failure = chunk.reason.failure && cleanFailure(chunk.reason.failure)
        }
      } while (this.#requests.takeVerdict(request.sessionId) === 'retry')
      return { ...end, answer: end.partial }
    } catch (error) {
      const stopReason = request.signal?.aborted ? 'aborted' : 'error'
      return { ...end, stopReason, failure: { code: 'UNKNOWN', message: describe(error) } }
    }
  }
}
