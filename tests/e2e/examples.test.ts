import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { examples } from '../../examples/index.ts'
import { headless, hosts } from '../rig/index.ts'
import { commitWorkspace } from './support.ts'

const code = 'fn narrow(n: u64) -> u32 {\n    n as u32\n}\n// Wide\nconst X: f64 = 1 as f64;\n'
const files = { 'src/gate/a.rs': code, 'src/gate/b.rs': '', 'src/engine/runs/budget.rs': code }

const expected = {
  'review-files': '| src/gate/a.rs | completed | line 2, line 5 |',
  'classify-tickets': '0004,Please add a dark mode,completed,request,',
  'find-then-verify': '| src/gate/a.rs | completed | \\[2] | \\[5] |',
  'checked-codemod': '  let sum = 0\n  for (const { price, count } of lines)',
  'build-feature': 'sumWithDiscount',
  'review-squad': 'lines 2, 5 need a second look.\nclarity: 1 of its 5 lines are comments.\nchair: ',
}

describe.each(hosts)('the examples on DSH $version', (host) => {
  test.each(examples)('$name', async ({ name, task, script, output, ...example }) => {
    const dsh = await headless(host, { script, files: { ...files, ...example.files } })
    if (example.isEditing) commitWorkspace(dsh)
    const { stdout, code } = await dsh.run(task)
    expect(code).toBe(0)
    expect(output ? readFileSync(join(dsh.workspace, output), 'utf8') : stdout).toContain(expected[name])
  })
})
