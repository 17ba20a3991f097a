import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { realModel } from '../demo/live.ts'
import { trackedFiles } from '../demo/workspace.ts'
import { commitWorkspace } from '../tests/e2e/support.ts'
import { installHosts, tarball } from '../tests/rig/build.ts'
import { Headless } from '../tests/rig/headless.ts'
import { hostNamed } from '../tests/rig/hosts.ts'
import { choose, program } from '../tests/rig/program.ts'
import { examples } from './index.ts'

const USAGE = `./build.sh examples [options]

  --name NAME   one of ${examples.map(({ name }) => name).join(', ')}; all by default
  --host NAME   0.1 (the default) or 0.2
  --live        use the real model with your DEEPSEEK_API_KEY, in place of the scripted one`

const OPTIONS = {
  name: { type: 'string' },
  host: { type: 'string', default: '0.1' },
  live: { type: 'boolean' },
} as const

await program(USAGE, OPTIONS, async ({ name, host: hostName, live }) => {
  const [host, chosen] = [hostNamed(hostName), name ? [choose('example', examples, name)] : examples]
  const env = live ? realModel() : undefined
  if (!live)
    console.log(
      'THE MODEL IS SCRIPTED: a local program plays it, with no key and no cost. DSH and the plugin are real.',
    )
  installHosts([host])
  tarball()
  for (const { name, task, files, output, script, isEditing } of chosen) {
    console.log(`\n## ${name}\n\n> ${task}\n`)
    const options = { files: { ...trackedFiles(), ...files }, script, env, permission: 'workspace-write' as const }
    const dsh = await new Headless(host, options).open()
    if (isEditing) commitWorkspace(dsh)
    const { code, stdout, stderr } = await dsh.run(task)
    const path = join(dsh.workspace, output ?? '')
    console.log(stdout + (output && existsSync(path) ? `\n${readFileSync(path, 'utf8')}` : ''))
    await dsh.close()
    if (code !== 0) throw new Error(`DSH failed:\n${stderr}`)
  }
})
