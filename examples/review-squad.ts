import { call, lead, taskOf, toolResultsOf } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'
import { casts, type Line, reading } from './reading.ts'

const FILE = 'src/engine/runs/budget.rs'

const ROLES: Record<string, { systemPrompt: string; review(lines: Line[]): string }> = {
  correctness: {
    systemPrompt: 'You review code for wrong results and lost data.',
    review: (lines) =>
      `The casts at lines ${casts(lines)
        .map(({ number }) => number)
        .join(', ')} need a second look.`,
  },
  clarity: {
    systemPrompt: 'You review code for how easily a newcomer reads it.',
    review: (lines) =>
      `${lines.filter(({ text }) => text.trim().startsWith('//')).length} of its ${lines.length} lines are comments.`,
  },
  chair: {
    systemPrompt: 'You weigh the reviews and give the verdict. Write APPROVED when nothing blocks the change.',
    review: () => 'Neither review blocks the change. APPROVED',
  },
}

const spawn = Object.entries(ROLES).map(([roleName, { systemPrompt }]) => ({
  name: 'swarm_spawn',
  arguments: { roleName, systemPrompt },
}))

export const reviewSquad: Example = {
  name: 'review-squad',
  task: `Set up a team of ${Object.keys(ROLES).join(', ')} to review ${FILE} in a group chat of at most two rounds. The chair ends it with APPROVED. Then give me the verdict.`,
  script: lead(
    [
      { toolCalls: spawn },
      call('swarm_memory_write', { text: 'A review blocks a change only for a wrong result.', tags: ['review'] }),
      call('swarm_start_chat', { topic: `Review ${FILE}`, maxRounds: 2, terminationMessage: 'APPROVED' }),
      call('swarm_next_turn', { turns: 6 }),
      (request) => {
        const { turns, endReason } = JSON.parse(toolResultsOf(request).at(-1)!)
        return [...turns.map(({ speaker, reply }) => `${speaker}: ${reply}`), `(ended by ${endReason})`].join('\n')
      },
    ],
    reading((lines, _path, request) => ROLES[taskOf(request).match(/your turn, (\w+)/)![1]].review(lines)),
  ),
}
