import type { Request } from '../tests/model/types.ts'
import { Headless } from '../tests/rig/headless.ts'
import type { Host } from '../tests/rig/hosts.ts'
import { call, lead, leadLog, leadSaw, promptsOf, workerLog } from '../tests/rig/scripts.ts'
import { type Case, floorSeconds, REQUESTS_PER_TASK, RISE_SECONDS } from './cases.ts'
import { beginOutage, type Change, recoverySeconds, riseLater } from './changes.ts'
import type { Contender } from './contenders.ts'

const GIVE_UP_MS = 20 * 60_000

export interface Result {
  seconds: number
  floor: number
  /** Tasks whose answer is not in the tool result that the lead got. */
  lost: number
  refusalsPer100: number
  repeated: number
  recoverySeconds?: number
  /** The served ones, in seconds from the lead's call. */
  requests: { from: number; to: number; isLast: boolean }[]
}

const itemOf = (request: Request) => promptsOf(request)[0].match(/file-\d+\.txt/)?.[0]
const answerFor = (item?: string) => `No faults in ${item}.`

export async function measure(host: Host, benchCase: Case, contender: Contender): Promise<Result> {
  const { tasks, requestSeconds, limits, outageSeconds, risesTo } = benchCase
  const items = Array.from({ length: tasks }, (_, index) => `file-${index}.txt`)
  const files = Object.fromEntries(items.map((item) => [item, 'one\ntwo\n']))
  const dsh = new Headless(host, { ...contender.options(host), files, limits })
  const withOutcome = (outcome: string) => workerLog(dsh.model).filter((entry) => entry.outcome === outcome)

  let change: Change | undefined
  dsh.model.script = lead([contender.call(items)], (request) => {
    if (outageSeconds && !change && withOutcome('served').length >= (tasks * REQUESTS_PER_TASK) / 3) {
      change = beginOutage(dsh.model, outageSeconds)
    }
    if (risesTo) change ??= riseLater(dsh.model, RISE_SECONDS, risesTo)
    const [item, number] = [itemOf(request), request.step + 1]
    const reply =
      number < REQUESTS_PER_TASK ? call('read', { file_path: item, offset: number }) : { text: answerFor(item) }
    return { ...reply, durationMs: requestSeconds * 1000 }
  })

  try {
    const run = (await dsh.open()).start()
    setTimeout(() => run.kill(), GIVE_UP_MS).unref()
    const { stderr } = await run.exited
    const [first, next] = leadLog(dsh.model)
    if (!first?.endedAt || !next) throw new Error(`${contender.name} never returned to the lead.\n${stderr}`)
    const [result] = leadSaw(dsh.model)
    const served = withOutcome('served')
    if (served.length === 0) throw new Error(`${contender.name} ran no worker.\n${result}`)
    return {
      seconds: (next.arrivedAt - first.endedAt) / 1000,
      floor: floorSeconds(benchCase),
      lost: items.filter((item) => !result.includes(answerFor(item))).length,
      refusalsPer100: (100 * withOutcome('refused').length) / served.length,
      repeated: served.length - new Set(served.map(({ request }) => `${itemOf(request)} ${request.step}`)).size,
      recoverySeconds: change && recoverySeconds(served, change),
      requests: served.map(({ arrivedAt, endedAt, request }) => ({
        from: (arrivedAt - first.endedAt!) / 1000,
        to: (endedAt! - first.endedAt!) / 1000,
        isLast: request.step + 1 === REQUESTS_PER_TASK,
      })),
    }
  } finally {
    await dsh.close()
  }
}
