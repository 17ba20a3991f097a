import type { ScriptedModel } from '../tests/model/server.ts'
import type { Request, Script } from '../tests/model/types.ts'
import { parseEnvelope } from '../tests/rig/envelope.ts'
import { Headless } from '../tests/rig/headless.ts'
import type { Host } from '../tests/rig/hosts.ts'
import { call, lead, leadSaw, promptsOf, toolResultsOf, workerLog } from '../tests/rig/scripts.ts'

const IN_FLIGHT = 12
const REQUEST_MS = 600
const MOST_FILES = 128
const SOURCE = /\.(rs|ts|tsx|sh)$/
const INSTRUCTION = 'Read this file, then give its length and the functions and types that it declares: '
const DECLARATION =
  /^\d+: \s*(?:(?:pub\S*|export|async) )*(?:(?:fn|struct|enum|trait|function|class|interface) (\w+)|(\w+)\(\) \{$)/gm

/** Works from the `read` tool's numbered lines alone, as a model would. */
function describe(listing: string) {
  const lines = listing.match(/(?:total|of) (\d+)[^\n]*\s*<\/content>\s*$/)?.[1]
  if (!lines) return `Could not read it: ${listing}`
  const names = [...new Set([...listing.matchAll(DECLARATION)].map((match) => match[1] ?? match[2]))]
  const more = names.length > 3 ? ` and ${names.length - 3} more` : ''
  return `${lines} lines${names.length > 0 ? `; ${names.slice(0, 3).join(', ')}${more}` : ''}`
}

export const pathOf = (request: Request) => promptsOf(request).join('\n').split(INSTRUCTION)[1].split('\n')[0]

export const reader =
  (durationMs: () => number): Script =>
  (request) => {
    const [listing] = toolResultsOf(request)
    return {
      ...(listing ? { text: describe(listing) } : call('read', { file_path: pathOf(request) })),
      durationMs: durationMs(),
    }
  }

function traffic(model: ScriptedModel) {
  const count = (outcome: string) => workerLog(model).filter((entry) => entry.outcome === outcome).length
  return `${count('served')} requests served, ${count('refused')} refused with 429`
}

function print(result: string, model: ScriptedModel) {
  const { rows, run, summary } = parseEnvelope(result)
  const width = Math.max(...rows.map((row) => row.item.length))
  console.log('\nWhat the lead got back:\n')
  for (const { item, outcome, text } of rows) {
    console.log(`  ${item.padEnd(width)}  ${outcome === 'completed' ? '' : `${outcome}: `}${text}`)
  }
  console.log(`\n${run.id} ${run.status} in ${run.seconds} s; ${summary}`)
  console.log(`The scripted provider: ${traffic(model)}, at most ${model.peakInFlight} in flight.`)
}

/** The batch that both forms of the demo run, and the provider that it runs against. */
export function survey(host: Host, files: Record<string, string>, description = 'Survey the source files') {
  const items = Object.keys(files)
    .filter((path) => SOURCE.test(path))
    .slice(0, MOST_FILES)
  const batch = call('swarm_batch', {
    description,
    prompt_template: `${INSTRUCTION}{{item}}`,
    subagent_type: 'explore',
    items,
  })
  const preface = `THE MODEL IS SCRIPTED: a local program plays it, with no key and no cost. The rest is real:
DSH ${host.version}, the installed plugin, and ${items.length} workers that each read one of this repository's files.
The provider allows ${IN_FLIGHT} requests in flight, which the plugin has to find out.\n`
  return {
    items,
    batch,
    preface,
    options: { files, limits: { inFlight: IN_FLIGHT }, permission: 'read-only' as const },
  }
}

export async function scriptedDemo(host: Host, files: Record<string, string>) {
  const { items, batch, preface, options } = survey(host, files)
  console.log(preface)
  const dsh = await new Headless(host, {
    ...options,
    script: lead(
      [batch],
      reader(() => REQUEST_MS),
    ),
  }).open()
  const progress = setInterval(() => console.log(`  ${traffic(dsh.model)}, ${dsh.model.inFlight} in flight`), 2000)
  const { code, stderr } = await dsh.run('Survey the source files.')
  clearInterval(progress)
  await dsh.close()
  if (code !== 0) throw new Error(`DSH failed:\n${stderr}`)

  const [result] = leadSaw(dsh.model)
  print(result, dsh.model)
  if (parseEnvelope(result).counts.completed !== items.length) throw new Error('Some tasks did not complete.')
}
