// Each feature as a user calls it, with a model that answers at once, so that all the time is the plugin's and DSH's.

import assert from 'node:assert/strict'
import type { Page } from 'playwright-core'
import writeExcelFile from 'write-excel-file/node'
import { answer, commitWorkspace, itemOf, names } from '../../tests/e2e/support.ts'
import { launch, newContext, openSession } from '../../tests/gui/browser.ts'
import type { Script } from '../../tests/model/types.ts'
import { parseEnvelope } from '../../tests/rig/envelope.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { call, isLead, leadSaw, taskOf } from '../../tests/rig/scripts.ts'
import type { Session } from '../../tests/rig/session.ts'
import { Web } from '../../tests/rig/web.ts'
import type { Finding, Study } from './study.ts'

const SIZES = [
  { rows: 10, changes: 3, files: 20 },
  { rows: 30_000, changes: 60, files: 3000 },
]

class User {
  readonly findings: Finding[] = []
  readonly dsh: Web
  readonly #session: Session
  readonly #size: string

  constructor(dsh: Web, session: Session, size: string) {
    this.dsh = dsh
    this.#session = session
    this.#size = size
  }

  async time<T>(what: string, action: () => Promise<T>) {
    const start = performance.now()
    const result = await action()
    this.findings.push([`${this.#size}, ${what}, seconds`, (performance.now() - start) / 1000])
    return result
  }

  async tool(what: string, name: string, args: object, worker?: Script) {
    const calls = [call(name, args)]
    this.dsh.model.script = (request) => (isLead(request) ? (calls.shift() ?? 'Done') : worker!(request))
    await this.time(`tool: ${what}`, () => this.#session.prompt())
    return leadSaw(this.dsh.model).at(-1)!
  }

  async batch(what: string, args: object, worker: Script) {
    const text = await this.tool(what, 'swarm_batch', { description: what, ...args }, worker)
    const { summary, run } = parseEnvelope(text)
    assert.match(summary, /^completed: \d+$/, text)
    return run.id
  }

  command(line: string, { startsTurn = false } = {}) {
    return this.time(`command: /swarm ${line.replace(/run-\w+/, 'RUN')}`.trim(), async () => {
      const reply = await this.#session.command(`/swarm ${line}`)
      assert.notEqual(reply?.kind, 'error', reply?.text)
      if (startsTurn) await this.#session.turnEnd()
    })
  }
}

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).last().click()

const labels: Script = (request) => {
  const members = [...taskOf(request).matchAll(/<row id="(\d+)">/g)].map(([, id]) => `"${id}": {"topics": ["a", "b"]}`)
  return members.length > 0 ? `{${members}}` : '{"topics": ["a", "b"]}'
}

const workbookOf = (rows: number) => {
  const cells = (row: number) => [`${row}`, 'Ünïcode 文本, "quoted"', ...names(8), 'Some words. '.repeat(row % 30)]
  const data = [['id', 'title', ...names(8), 'text'], ...Array.from({ length: rows }, (_, row) => cells(row))]
  return writeExcelFile(data).toBuffer()
}

async function useTables(user: User, open: () => Promise<Page>, rows: number) {
  user.dsh.write({ 'in.xlsx': await workbookOf(rows) })
  const job = {
    items_file: 'in.xlsx',
    subagent_type: 'plain',
    prompt_template: 'The topics of {{id}}: {{text}}',
    rows_per_request: 50,
    output_schema: { type: 'object', properties: { topics: { type: 'array' } }, required: ['topics'] },
    output_file: 'out.xlsx',
  }
  const run = await user.batch('a workbook in and out', job, labels)
  const page = await user.time('GUI: load the page and its card', open)
  await press(page, 'Download the results')
  for (const name of ['CSV', 'Excel']) {
    const download = page.waitForEvent('download', { timeout: 120_000 })
    await user.time(`GUI: download ${name}`, async () => {
      await page.getByRole('link', { name, exact: true }).click()
      await (await download).path()
    })
  }
  await page.close()
  await user.tool('read the last answer', 'swarm_results', { run_id: run, indexes: [rows - 1] })
  await user.batch('the same input again', { resume_run: run, items_file: 'in.xlsx' }, labels)
  const then = [{ for_each: 'topics', prompt_template: 'Verify {{result}} in {{id}}' }]
  await user.batch('for_each, with two elements a row', { ...job, then, output_file: 'out.csv' }, labels)
  await user.command(`save ${run} job.yaml`)
  await user.command('run job.yaml', { startsTurn: true })
  await user.command('')
}

async function useEdits(user: User, open: () => Promise<Page>, changes: number) {
  const editor: Script = (request) =>
    request.step ? answer(request) : call('write', { file_path: `new/${itemOf(request)}.js`, content: 'new\n' })
  const job = { items: names(changes), prompt_template: 'Do {{item}}', check: 'true' }
  const run = await user.batch('checked edits', job, editor)
  await user.command(`diff ${run}`)
  await user.command(`undo ${run} 1`)
  await user.command(`apply ${run} 1`)
  const page = await open()
  await user.time("GUI: a row's diff", async () => {
    await page.locator('[data-task="0"] .swarm-line').click()
    await page.locator('[data-kind="added"]').waitFor()
  })
  await user.time('GUI: undo all', async () => {
    await press(page, 'Undo all')
    await page.locator('.swarm-card').getByText('What was removed is saved in').waitFor()
  })
  await page.close()
  await user.command('clean 0')
}

async function measure(host: Host, { rows, changes, files }: (typeof SIZES)[number]) {
  await using browser = await launch()
  const context = await newContext(browser)
  const sources = names(files).map((name, index) => [`src/${index % 50}/${name}.js`, `// ${name}\n`.repeat(200)])
  const options = { files: Object.fromEntries(sources), settings: { confirmAbove: 100_000 } }
  const dsh = await new Web(host, options).open()
  try {
    commitWorkspace(dsh)
    const workspaceId = await dsh.prepareGui()
    const act = async (size: string, use: typeof useTables, count: number) => {
      const session = await dsh.createSession({ workspaceId })
      const user = new User(dsh, session, size)
      const open = async () => {
        const page = await openSession(context, dsh.url, session.id)
        await page.locator('[data-run-status="completed"]').waitFor()
        return page
      }
      await use(user, open, count)
      return user.findings
    }
    const tables = await act(`${rows} rows`, useTables, rows)
    return [...tables, ...(await act(`${changes} changes in ${files} files`, useEdits, changes))]
  } finally {
    await dsh.close()
  }
}

export const features: Study = {
  name: 'features',
  title: 'tables and checked edits through the tool, the command and the GUI, small and large',
  isOptional: true,
  run: async (host) => [...(await measure(host, SIZES[0])), ...(await measure(host, SIZES[1]))],
}
