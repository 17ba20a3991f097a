import { receipt } from '../../generated/core.js'
import schemas from '../../generated/schemas.json' with { type: 'json' }
import { openBatch } from '../batches.ts'
import type { JobHooks, Jobs } from '../commands/job.ts'
import { toolError } from '../dsh/libraries.ts'
import { blocks } from '../dsh/messages.ts'
import type { Tool, ToolCall } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'
import { REFUSAL_CODE } from '../web/protocol.ts'
import { jsonOf } from '../words/refusal.ts'
import { callerOf, textOutput } from './tool.ts'

export function batchTool(swarm: Swarm, name: string, description: () => string, jobs: Jobs): Tool {
  const digests = new WeakMap<ToolCall, string>()
  return {
    name,
    get description() {
      return description()
    },
    parameters: schemas.batch,
    output: textOutput,
    async execute(args, call) {
      const digest = await execute(swarm, args, call, jobs.hooksOf(call.callId))
      digests.set(call, digest)
      return digest
    },
    // After Stop, DSH replaces a tool's value with "aborted". The lead must still get the finished answers.
    finalizeContent(call, { isError }) {
      const digest = digests.get(call)
      return isError && digest && call.signal.aborted ? blocks(digest) : undefined
    },
  }
}

async function execute(swarm: Swarm, args: unknown, call: ToolCall, hooks?: JobHooks) {
  const lead = callerOf(call)
  const stop = new AbortController()
  // In code mode a call also ends with its program. The user's Stop is the only reason that comes as an object.
  const isCutOff = () => Boolean(call.parent) && call.signal.aborted && typeof call.signal.reason !== 'object'
  const end = () => stop.abort(isCutOff() ? 'cutOff' : undefined)
  call.signal.throwIfAborted()
  call.signal.addEventListener('abort', end)
  try {
    const signal = hooks ? AbortSignal.any([stop.signal, hooks.signal]) : stop.signal
    const request = { ...hooks, lead, args, callId: call.rootCallId ?? call.callId, signal }
    const { runId, inBackground, digest } = await openBatch(swarm, request).catch((error) => {
      hooks?.onRefusal(error)
      const json = jsonOf(error)
      throw json ? toolError(error.message, REFUSAL_CODE + json) : error
    })
    hooks?.onOpen(runId)
    if (inBackground) {
      const job = swarm.background.job(lead, runId, digest, stop)
      return swarm.core.ask(() => receipt(runId, job))
    }
    const text = await digest
    // No program is left to pass it on.
    if (call.parent && call.signal.aborted) swarm.background.tell(lead, text, true)
    return text
  } finally {
    call.signal.removeEventListener('abort', end)
  }
}
