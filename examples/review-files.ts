import { taskOf } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'
import { jobOf } from './job.ts'
import { casts, reading } from './reading.ts'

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
  ...jobOf('review-files'),
  output: 'review.md',
  script: (request) => (request.tools.length > 0 ? reviewer(request) : merge(taskOf(request))),
}
