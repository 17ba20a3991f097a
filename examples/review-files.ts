import { call, lead, taskOf } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'
import { casts, reading, relay } from './reading.ts'

const batch = call('swarm_batch', {
  description: 'Review the Rust files',
  prompt_template: 'Review this file for numeric casts that can lose data. Give the lines, or say "None": {{item}}',
  items_glob: 'src/**/*.rs',
  subagent_type: 'explore',
  synthesize: true,
})

const reviewer = reading(
  (lines) =>
    casts(lines)
      .map(({ number }) => `line ${number}`)
      .join(', ') || 'None',
)

function merge(prompt: string) {
  const answers = [...prompt.matchAll(/<swarm_answer item="(.*?)">(line.*?)</g)]
  return `Casts to check, in ${answers.length} files:\n${answers.map(([, file, lines]) => `- ${file}: ${lines}`).join('\n')}`
}

export const reviewFiles: Example = {
  name: 'review-files',
  task: '/swarm Review every Rust file under src for numeric casts that can lose data, and merge the findings.',
  script: lead([batch, relay], (request) => (request.tools.length > 0 ? reviewer(request) : merge(taskOf(request)))),
}
