import { Headless } from '../tests/rig/headless.ts'
import type { Host } from '../tests/rig/hosts.ts'

export const DEFAULT_TASK = 'Review each Rust file in src/gate, one explore worker a file, and list the main findings.'

/** Says that tokens will be spent, and gives the environment that points DSH at the real model. */
export function realModel() {
  const { DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL } = process.env
  if (!DEEPSEEK_API_KEY) throw new Error('--live needs your key in DEEPSEEK_API_KEY.')
  console.log(`THE MODEL IS REAL: this spends tokens on your key, at ${DEEPSEEK_BASE_URL ?? "DeepSeek's API"}.`)
  return { DEEPSEEK_API_KEY, DEEPSEEK_BASE_URL }
}

export async function liveDemo(host: Host, files: Record<string, string>, task: string, env: NodeJS.ProcessEnv) {
  console.log(`DSH ${host.version} works read-only on a copy of this repository, and prints its answer when it is done.

/swarm ${task}\n`)
  const dsh = await new Headless(host, { files, env, permission: 'read-only' }).open()
  const { code, stdout, stderr } = await dsh.run(`/swarm ${task}`)
  await dsh.close()
  console.log(stdout)
  if (code !== 0) throw new Error(`DSH failed:\n${stderr}`)
}
