import { taskOf } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'
import { jobOf } from './job.ts'
import { casts, reading } from './reading.ts'

export const findThenVerify: Example = {
  ...jobOf('find-then-verify'),
  output: 'findings.md',
  script: reading((read, _path, request) => {
    const suspects = taskOf(request).match(/suspects the lines (\[.*?\])/)?.[1]
    if (!suspects) return JSON.stringify(casts(read).map(({ number }) => number))
    const widens = (number: number) => !/ as (u\d+|usize|Millis)\b/.test(read[number - 1].text)
    const { true: rejected = [], false: confirmed = [] } = Object.groupBy<string, number>(
      JSON.parse(suspects),
      (number) => `${widens(number)}`,
    )
    return JSON.stringify({ confirmed, rejected })
  }),
}
