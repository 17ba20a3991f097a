// A plugin that watches its DSH process from inside, and writes what it saw to probe.json in the workspace.

import { writeFileSync } from 'node:fs'
import { Session } from 'node:inspector'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

export const inject = ['tools']

/** Wasm and Node's own functions count for whoever called them. */
function cpuTimes({ nodes, samples, startTime, endTime }) {
  const byId = new Map(nodes.map((node) => [node.id, node]))
  const hits = { ours: 0, all: 0 }
  const visit = ({ callFrame: { url, functionName }, hitCount = 0, children = [] }, isCallerOurs) => {
    const isOurs = url.includes('/dsh-swarm-wasm/lib/') || (isCallerOurs && /^(wasm:|node:|$)/.test(url))
    if (functionName !== '(idle)') hits.all += hitCount
    if (isOurs) hits.ours += hitCount
    for (const child of children) visit(byId.get(child), isOurs)
  }
  visit(nodes[0], false)
  const msPerHit = (endTime - startTime) / 1000 / samples.length
  return { ours: hits.ours * msPerHit, all: hits.all * msPerHit }
}

export function apply(ctx) {
  const seen = { calls: [], steps: [], liveBytes: 0 }
  const save = () =>
    writeFileSync('probe.json', JSON.stringify({ ...seen, peakBytes: process.resourceUsage().maxRSS * 1024 }))
  const isLead = (agent) => agent?.session.header.origin !== 'subagent'
  const inspector = process.env.PROBE_PROFILE ? new Session() : undefined
  inspector?.connect()
  inspector?.post('Profiler.enable')

  ctx.on('tools/execute', async ({ agent, name }, next) => {
    if (!isLead(agent)) return next()
    const delays = monitorEventLoopDelay()
    delays.enable()
    inspector?.post('Profiler.start')
    const start = performance.now()
    const result = await next()
    const call = { name, ms: performance.now() - start, stallMs: delays.max / 1e6 }
    delays.disable()
    inspector?.post('Profiler.stop', (_, { profile }) => {
      call.cpuMs = cpuTimes(profile)
      if (process.env.PROBE_PROFILE.endsWith('.cpuprofile'))
        writeFileSync(process.env.PROBE_PROFILE, JSON.stringify(profile))
    })
    seen.calls.push(call)
    return result
  })
  if (process.env.PROBE_HEAP) {
    setFlagsFromString('--expose-gc')
    const collectGarbage = runInNewContext('gc')
    setInterval(() => {
      collectGarbage()
      const { heapUsed, external } = process.memoryUsage()
      seen.liveBytes = Math.max(seen.liveBytes, heapUsed + external)
    }, 500).unref()
  }
  ctx.on('agent/turn-stopping', ({ agent }) => void (isLead(agent) && save()))
  ctx.on(
    'agent/pre-step',
    async ({ agent }, next) => {
      const start = performance.now()
      const decision = await next()
      if (isLead(agent)) seen.steps.push(performance.now() - start)
      return decision
    },
    { prepend: true },
  )
}
