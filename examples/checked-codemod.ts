import { call, promptsOf, steps } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'
import { jobOf, SHOP } from './job.ts'

const replace = (file: string, from: string, to: string) =>
  call('bash', { command: `sed 's/${from}/${to}/' ${file} > new && mv new ${file}`, description: 'Edit the file' })

export const checkedCodemod: Example = {
  ...jobOf('checked-codemod', ...SHOP),
  isEditing: true,
  output: 'shop/cart.mjs',
  // It makes everything const at first, which breaks one file, and mends that when the check's output comes back.
  script(request) {
    const [, file] = promptsOf(request)[0].match(/The file is (\S+)/) ?? []
    return steps([replace(file, 'var ', 'const '), 'Replaced.', replace(file, 'const sum', 'let sum'), 'Mended.'])(
      request,
    )
  },
}
