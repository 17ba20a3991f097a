import type { Answer } from '../tests/model/types.ts'
import type { Options } from '../tests/rig/home.ts'
import type { Host } from '../tests/rig/hosts.ts'
import { call } from '../tests/rig/scripts.ts'

export interface Contender {
  name: string
  options(host: Host): Options
  /** The lead's tool call, which gives each worker the prompt "Review <item>". */
  call(items: string[]): Answer
}

const swarm = (name: string, settings?: object): Contender => ({
  name,
  options: () => ({ settings }),
  call: (items) => call('swarm_batch', { description: 'Review', prompt_template: 'Review {{item}}', items }),
})

/** With DSH's default of five retries, workflow loses tasks under a limit, and so seems faster than it is. */
const ALWAYS_RETRY = { id: 'llm-deepseek', config: { retryPolicy: { mode: 'always' } } }

export const workflow = (pool: number): Contender => ({
  name: `workflow-${pool}`,
  options: (host) => ({ install: false, rows: [...host.workflowPool(pool), ALWAYS_RETRY] }),
  call: (items) =>
    call('workflow', {
      meta: { name: 'review', description: 'Review' },
      script: "return pipeline(args.items, (item) => agent('Review ' + item))",
      args: { items },
    }),
})

export const contenders = [swarm('swarm'), swarm('kimi', { pacing: 'kimi' }), workflow(16), workflow(128)]
