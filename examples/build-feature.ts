import { call, promptsOf } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'
import { jobOf, SHOP } from './job.ts'

const PARTS = {
  codes: "export const rateOf = (code) => (code === 'TEN' ? 0.1 : 0)\n",
  label: "import { format } from './money.mjs'\n\nexport const label = (cents) => 'Total: ' + format(cents)\n",
  discount: `import { total } from './cart.mjs'
import { rateOf } from './codes.mjs'

export const sumWithDiscount = (lines, code) => Math.round(total(lines) * (1 - rateOf(code)))
`,
  receipt: `import { DISCOUNT } from './discount.mjs'
import { LABEL } from './label.mjs'

export const receipt = (lines, code) => LABEL(DISCOUNT(lines, code))
`,
}

export const buildFeature: Example = {
  ...jobOf('build-feature', ...SHOP),
  isEditing: true,
  output: 'shop/receipt.mjs',
  // The last part learns the others' names from their answers.
  script(request) {
    const [task] = promptsOf(request)
    const [, file_path, part] = task.match(/Your part: Write (shop\/(\w+)\.mjs)/) ?? []
    const answerOf = (name: string) => task.match(`task="${name.toLowerCase()}">(\\w+)`)?.[1] ?? name
    const content = PARTS[part].replace(/DISCOUNT|LABEL/g, answerOf)
    return request.step === 0 ? call('write', { file_path, content }) : content.match(/export const (\w+)/)[1]
  },
}
