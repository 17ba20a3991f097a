// The syntax of job files. JSON is read as the subset of YAML that it is, so that both give lines.

import { fileURLToPath } from 'node:url'
import {
  type Document,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  stringify,
} from 'yaml'
import { isJsonJob, jobFileText, lineOfRefusal, maxJobBytes, type Reply, type Spot } from '../../generated/core.js'
import { describe } from '../dsh/messages.ts'
import type { Agent } from '../dsh/types.ts'
import { Workspace } from '../files/workspace.ts'
import type { Swarm } from '../swarm.ts'
import { refusal, sayWhy } from './replies.ts'

export interface JobFile {
  args: object
  /** The tool's refusal, with the line that it is about. */
  locate(error: unknown): unknown
}

export async function readJob(swarm: Swarm, agent: Agent, file: string): Promise<JobFile> {
  const { core } = swarm
  const workspace = new Workspace(swarm.ctx, agent)
  const info = await workspace.fs.stat(await workspace.resolve(file))
  if (info?.type !== 'file') throw refusal(swarm, { noJobFile: { file, cwd: workspace.cwd } })
  if ((info.size ?? 0) > maxJobBytes()) throw refusal(swarm, { jobTooLarge: { file } })
  const bytes = await workspace.readItems(file, maxJobBytes(), new AbortController().signal)
  const orRefuse = <T>(read: () => T) => {
    try {
      return read()
    } catch (error) {
      throw refusal(swarm, { mistake: { file, cause: sayWhy(swarm, error) } })
    }
  }
  const text = orRefuse(() => core.ask(() => jobFileText(bytes))).replace(/\r\n?/g, '\n')
  const isJson = core.ask(() => isJsonJob(file))
  const { document, spots, mistake } = orRefuse(() => parse(file, text, isJson))
  if (mistake) throw refusal(swarm, mistake)
  // An alias can make a cycle, which only this finds.
  const { $schema: _, ...args } = orRefuse(() => JSON.parse(JSON.stringify(document.toJS())))
  return {
    args,
    locate(error) {
      const line = core.ask(() => lineOfRefusal(describe(error), spots))
      return refusal(swarm, { mistake: { file, line, cause: sayWhy(swarm, error) } })
    },
  }
}

function parse(file: string, text: string, isJson: boolean): { document: Document; spots: Spot[]; mistake?: Reply } {
  const lineCounter = new LineCounter()
  const schema = isJson ? 'json' : 'core'
  const document = parseDocument(text, { lineCounter, schema, merge: !isJson, prettyErrors: false, logLevel: 'error' })
  const lineAt = (offset = 0) => Math.max(lineCounter.linePos(offset).line, 1)
  const lineOf = (node: unknown) => lineAt(isNode(node) ? node.range?.[0] : 0)
  const spots: Spot[] = []
  const mistakes: Reply[] = []

  const visit = (node: unknown, path: string, line: number) => {
    // An item such as 007 or 1.10 is text, and stays as it was written. Only a schema holds true numbers.
    const isRespelled =
      isScalar(node) && node.value !== null && node.type === 'PLAIN' && `${node.value}` !== node.source
    if (isRespelled && !/output.?schema/i.test(path)) node.value = node.source
    spots.push({ path, line, text: isScalar(node) ? `${node.value}` : undefined })
    if (isSeq(node)) for (const [at, item] of node.items.entries()) visit(item, `${path}[${at}]`, lineOf(item))
    for (const { key, value } of isMap(node) ? node.items : []) {
      const name = isScalar(key) ? key.source : ''
      if (isCollection(key) && !isJson) mistakes.push({ barePlaceholder: { file, line: lineOf(key) } })
      else visit(value, path ? `${path}.${name}` : `${name}`, lineOf(key))
    }
  }
  visit(document.contents, '', 1)

  // A warning is an unknown tag, such as the first word of a text that begins with "!", which would be dropped.
  const [error] = [...document.errors, ...document.warnings]
  if (error) {
    const [line, cause] = [lineAt(error.pos[0]), error.message]
    const badSyntax = { file, line, text: text.split('\n')[line - 1] ?? '', cause: isJson ? undefined : cause }
    if (error.code === 'MULTIPLE_DOCS') mistakes.push({ notAJob: { file, line } })
    else mistakes.push(error.code === 'DUPLICATE_KEY' ? { mistake: { file, line, cause: `${cause}.` } } : { badSyntax })
  }
  if (!isMap(document.contents)) mistakes.push({ notAJob: { file, line: lineOf(document.contents) } })
  return { document, spots: spots.slice(1), mistake: mistakes[0] }
}

export function jobText({ core }: Swarm, file: string, args: object) {
  if (core.ask(() => isJsonJob(file))) return `${JSON.stringify(args, null, 2)}\n`
  const schema = fileURLToPath(new URL('./job.schema.json', import.meta.url))
  return `# yaml-language-server: $schema=${schema}\n${stringify(args, { lineWidth: 0, blockQuote: 'literal' })}`
}
