// /agents tells how many subagents survive a garbage collection, and the size of the heap.

import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

export const inject = ['commands']

export function apply(ctx) {
  const agents = []
  ctx.on('agent/created', ({ agent }) => {
    if (agent.session.header.origin === 'subagent') agents.push(new WeakRef(agent))
  })
  ctx.commands.register({
    name: 'agents',
    description: 'Counts agents',
    async handler() {
      setFlagsFromString('--expose-gc')
      await sleep(0)
      runInNewContext('gc')()
      const reachable = agents.filter((agent) => agent.deref()).length
      return { kind: 'success', text: JSON.stringify({ reachable, heap: process.memoryUsage().heapUsed }) }
    },
  })
}
