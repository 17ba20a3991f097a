// The demo's team: three scripted roles that agree on a change.

import type { Answer, Script } from '../tests/model/types.ts'
import { call, roleOf, steps, together } from '../tests/rig/scripts.ts'

const swarmId = 'Retry policy review'
const tool = (name: string, args: object) => call(`swarm_${name}`, { swarmId, ...args })

const ROLES: Record<string, (string | Answer)[]> = {
  planner: [
    call('swarm_send_to', { to: 'reviewer', content: 'Is five tries with jitter safe for writes?' }),
    '## Plan\n\n1. Retry **429** and **503** only\n2. Back off from `200 ms`, with jitter\n3. Give up after five tries',
    'Agreed. I will add the key to every write.',
  ],
  reviewer: ['Only with an idempotency key on each write.', 'Then nothing blocks it.'],
  tester: ['Two tests cover the back-off. Ship it.'],
}

/** The lead's steps. The last asks the user. */
export const teamSteps = [
  together(
    ...Object.keys(ROLES).map((roleName) => tool('spawn', { roleName, systemPrompt: `You are the ${roleName}.` })),
    tool('set_topology', { mode: 'mixed' }),
    tool('set_context', { key: 'branch', value: 'retry-policy' }),
    tool('memory_write', { text: 'A write must never be applied twice.', tags: ['constraint'] }),
  ),
  tool('send_to', { to: 'planner', content: 'Draft a retry policy for the HTTP client.', wait: true }),
  together(tool('start_chat', { topic: 'Ship it?' }), tool('next_turn', { turns: 3 })),
  tool('ask_user', { question: 'Merge the retry policy?', options: [{ label: 'Merge' }, { label: 'Not yet' }] }),
]

export const role: Script = async (request) => {
  const reply = await steps(ROLES[roleOf(request) ?? ''])(request)
  return { ...(typeof reply === 'string' ? { text: reply } : reply), durationMs: 1200 }
}
