// Bespoke Curator, from PyPI, against the same scripted provider. It is installed into the cache on first use.

import { execFile } from 'node:child_process'
import { existsSync, mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { ScriptedModel } from '../../tests/model/server.ts'
import type { Script } from '../../tests/model/types.ts'
import { cache, scratch } from '../../tests/rig/paths.ts'

const run = promisify(execFile)
const venv = join(cache, 'curator')
const python = join(venv, 'bin/python')

/** Its telemetry, its hosted viewer and all that it would download. */
const OFFLINE = {
  TELEMETRY_ENABLED: 'false',
  CURATOR_VIEWER: '0',
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  HF_HUB_OFFLINE: '1',
  HF_HUB_DISABLE_TELEMETRY: '1',
}

async function install() {
  if (existsSync(join(venv, 'installed'))) return
  await run('python3', ['-m', 'venv', venv])
  await run(python, ['-m', 'pip', 'install', '--quiet', '-r', join(import.meta.dirname, 'requirements.txt')])
  writeFileSync(join(venv, 'installed'), '')
}

/** The seconds of its call, without Python's start. */
export async function curatorSeconds(rows: number, inFlight: number, worker: Script) {
  await install()
  // It asks for the provider's limits with an empty request, which need not wait.
  const script: Script = (request) => (request.messages.length > 0 ? worker(request) : '')
  const model = await new ScriptedModel({ script, limits: { inFlight } }).start()
  try {
    const own = { CURATOR_CACHE_DIR: mkdtempSync(join(scratch(), 'curator-')), CURATOR_DISABLE_RICH_DISPLAY: '1' }
    const args = [join(import.meta.dirname, 'rows.py'), model.url, `${rows}`, `${inFlight}`]
    const { stdout } = await run(python, args, { env: { ...process.env, ...OFFLINE, ...own }, maxBuffer: 1e8 })
    return Number(stdout.trim().split('\n').at(-1))
  } finally {
    model.close()
  }
}
