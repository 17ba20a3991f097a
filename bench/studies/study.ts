import { Headless } from '../../tests/rig/headless.ts'
import type { Options } from '../../tests/rig/home.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { leadLog, leadSaw, workerLog } from '../../tests/rig/scripts.ts'
import { PROBE, probed } from '../probe.ts'

/** What was measured, its value, and the most or least that it should be. */
export type Finding = [what: string, value: number, target?: { most: number } | { least: number }]

export interface Study {
  name: string
  title: string
  /** Runs only when it is named. */
  isOptional?: boolean
  run(host: Host): Promise<Finding[]>
}

/** One headless session with the probe in it. `seconds` runs from the lead's first call to its next request. */
export async function trial(host: Host, options: Options, prepare?: (dsh: Headless) => void) {
  const dsh = await new Headless(host, { ...options, plugins: [PROBE] }).open()
  try {
    prepare?.(dsh)
    const { code, stderr } = await dsh.run()
    if (code !== 0) throw new Error(`DSH failed:\n${stderr}`)
    const [first, next] = leadLog(dsh.model)
    const seconds = (next.arrivedAt - first.endedAt!) / 1000
    return {
      ...probed(dsh),
      seconds,
      result: leadSaw(dsh.model)[0],
      lead: first.request,
      workers: workerLog(dsh.model),
    }
  } finally {
    await dsh.close()
  }
}

export function requireAll(result: string, tasks: number) {
  if (!result.includes(`<summary>completed: ${tasks}</summary>`))
    throw new Error(`Tasks were lost:\n${result.replaceAll(/^.*outcome="completed".*\n/gm, '').slice(0, 2000)}`)
}
