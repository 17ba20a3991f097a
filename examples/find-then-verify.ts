import { call, lead, taskOf } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'
import { casts, reading } from './reading.ts'

const lines = { type: 'array', items: { type: 'integer' } }

const batch = call('swarm_batch', {
  description: 'Find casts, then verify them',
  prompt_template: 'List the lines with a numeric cast that may lose data in {{item}}',
  items_glob: 'src/gate/**/*.rs',
  subagent_type: 'explore',
  output_schema: lines,
  then: [
    {
      prompt_template: 'A reviewer suspects the lines {{result}}. Check each one yourself in {{item}}',
      output_schema: {
        type: 'object',
        properties: { confirmed: lines, rejected: lines },
        required: ['confirmed', 'rejected'],
      },
    },
  ],
  output_file: 'casts.md',
})

export const findThenVerify: Example = {
  name: 'find-then-verify',
  task: '/swarm For each file in src/gate, find numeric casts that may lose data, and have a second worker verify each finding. Write the table to casts.md.',
  output: 'casts.md',
  script: lead(
    [batch, 'The verified findings are in casts.md.'],
    reading((read, _path, request) => {
      const suspects = taskOf(request).match(/suspects the lines (\[.*?\])/)?.[1]
      if (!suspects) return JSON.stringify(casts(read).map(({ number }) => number))
      const widens = (number: number) => !/ as (u\d+|usize|Millis)\b/.test(read[number - 1].text)
      const { true: rejected = [], false: confirmed = [] } = Object.groupBy<string, number>(
        JSON.parse(suspects),
        (number) => `${widens(number)}`,
      )
      return JSON.stringify({ confirmed, rejected })
    }),
  ),
}
