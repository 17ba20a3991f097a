// Answers against their schemas. The validator is loaded when the first one needs it.

import type { Payload } from '../../generated/core.js'
import type { Core } from '../core.ts'
import { describe } from '../dsh/messages.ts'

let validator: Promise<typeof import('../validator.ts')> | undefined

function problemOf(schema: string, json: string) {
  validator ??= import('../validator.ts')
  return validator.then(({ problemOf }) => problemOf(schema, json)).catch(describe)
}

export async function checkAnswer(core: Core, { worker, schema, json }: Payload<'check'>) {
  core.send({ checked: { worker, problem: await problemOf(schema, json) } })
}

export async function checkRows(core: Core, { worker, schema, answers }: Payload<'checkRows'>) {
  const problems = await Promise.all(answers.map((json) => problemOf(schema, json)))
  core.send({ rowsChecked: { worker, fits: problems.map((problem) => problem === undefined) } })
}
