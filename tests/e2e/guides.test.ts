// Runs what the guides tell a user to type. A YAML block that begins with a file's name is that file, and each line of
// a text block is typed into DSH.

import { readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { call, headless, hosts, lead, promptsOf, repository, steps, together, toolResultsOf } from '../rig/index.ts'
import { batch, commitWorkspace, runFolders } from './support.ts'

const folder = join(repository, 'docs/guides')
const read = (...path) => readFileSync(join(...path), 'utf8')
const blocksOf = (page) =>
  Array.from(read(folder, page).matchAll(/^```(\w+)\n(.*?)^```/gms), ([, language, text]) => ({ language, text }))

const project = {
  'src/lexer.js': 'var a = 1\n',
  'src/parser.js': 'var b = 2\n',
  'package.json': JSON.stringify({ scripts: { test: 'node src/lexer.js && node src/parser.js' } }),
  'tickets.csv': read(repository, 'examples/tickets.csv'),
  'review-files.yaml': read(repository, 'examples/review-files.yaml'),
}

const promptOf = (request) => promptsOf(request).join('\n')
const fileOf = (request) => promptOf(request).match(/src\/\w+\.js/)?.[0]
const lastResult = (request) => toolResultsOf(request).at(-1)

function failingOnce() {
  let requests = 0
  return () => (requests++ === 0 ? 'TASK FAILED: not yet' : 'None')
}

/** `codes` are the exit codes of the typed lines, in order. */
const guides = {
  'review-files.md': {
    script: lead([batch(['src/lexer.js', 'src/parser.js']), lastResult], () => 'Line 1'),
    codes: [0, 0],
    check: (file, [asked]) => {
      expect(asked).toContain('completed: 2')
      expect(file('review.md')).toContain('| src/parser.js | completed | Line 1 |')
    },
  },
  'change-files.md': {
    script: steps([
      (request) =>
        call('bash', {
          command: fileOf(request)
            ? `sed 's/var/const/' ${fileOf(request)} > new && mv new ${fileOf(request)}`
            : 'echo done >> export.txt',
          description: 'Edit',
        }),
    ]),
    codes: [0, 0, 0, 0, 0, 0],
    check: (file, [run, diff]) => {
      expect(JSON.parse(run)).toMatchObject({ completed: 2, not_applied: 0 })
      expect(diff).toMatch(/\+const a = 1.*\+const b = 2/s)
      expect(file('src/parser.js')).toBe('var b = 2\n')
      expect(file('export.txt')).toBe('done\ndone\n')
    },
  },
  'classify-table.md': {
    script(request) {
      const ids = Array.from(promptOf(request).matchAll(/<row id="(\d+)">/g), ([, id]) => id)
      return JSON.stringify(Object.fromEntries(ids.map((id) => [id, { kind: 'bug' }])))
    },
    codes: [3, 0],
    check: (file, [sample, rest]) => {
      expect(JSON.parse(sample)).toMatchObject({ completed: 5, projected_cost: expect.anything() })
      expect(JSON.parse(rest).completed).toBe(10)
      expect(file('classified.xlsx')).toMatch(/^PK/)
    },
  },
  'find-and-verify.md': {
    script: (request) =>
      JSON.stringify(
        promptOf(request).includes('A reviewer reports')
          ? { confirmed: true, reason: 'Seen' }
          : { findings: fileOf(request) === 'src/lexer.js' ? ['First', 'Second'] : [] },
      ),
    codes: [0],
    check: (file) => expect(file('findings.csv')).toMatch(/lexer.*First.*true,Seen.*lexer.*Second.*true,Seen/s),
  },
  'team.md': {
    script: lead(
      [
        together(...['reviewer', 'chair'].map((roleName) => call('swarm_spawn', { roleName }))),
        call('swarm_start_chat', { topic: 'Discuss src/parser.js', terminationMessage: 'APPROVED' }),
        call('swarm_next_turn', { turns: 6 }),
        lastResult,
      ],
      (request) => (promptOf(request).includes('your turn, chair') ? 'APPROVED' : 'It is fine.'),
    ),
    codes: [0],
    check: (_, [said]) => expect(said).toContain('termination_message'),
  },
  'other-models.md': {
    script: (request) => `From ${request.model}`,
    codes: [0],
    check: (file) => expect(file('translated.csv').match(/From my-model/g)).toHaveLength(10),
  },
  'stopped-runs.md': {
    before: '/swarm run review-files.yaml',
    script: failingOnce(),
    codes: [0, 0, 0],
    check: (_, [listed, resumed]) => expect(listed).toContain(JSON.parse(resumed).run),
  },
  'ci.md': {
    script: failingOnce(),
    codes: [0],
    check: (file) => expect(JSON.parse(file('result.json'))).toMatchObject({ completed: 2, failed: 0 }),
  },
}

test('each guide is run, and its Chinese version has the same commands and files', () => {
  const pages = readdirSync(folder).filter((name) => name.endsWith('.md'))
  expect(pages.toSorted()).toEqual(Object.keys(guides).toSorted())
  for (const page of pages) expect(blocksOf(`zh/${page}`)).toEqual(blocksOf(page))
})

// The hosts take turns: each feature has its own tests on both.
const cases = Object.keys(guides).map((page, index) => ({ page, host: hosts[index % hosts.length] }))

test.each(cases)('$page on DSH $host.version', async ({ page, host }) => {
  const { before, script, codes, check } = guides[page]
  const dsh = await headless(host, { script, files: project, env: { LOCAL_API_KEY: 'no-key-is-needed' } })
  commitWorkspace(dsh)
  if (before) await dsh.run(before)
  const exits = []
  for (const { language, text } of blocksOf(page)) {
    const file = text.match(/^# (\S+\.ya?ml)$/m)?.[1]
    if (file === 'cordis.patch.yml')
      dsh.configure({ rows: parse(text.replace('http://127.0.0.1:8080', dsh.model.url)) })
    else if (file) dsh.write({ [file]: text })
    if (language === 'sh') exits.push(await dsh.shell(text))
    for (const line of language === 'text' ? text.trim().split('\n') : []) {
      exits.push(await dsh.run(line.replace('RUN', () => basename(runFolders(dsh)[0]))))
    }
  }
  expect(
    exits.map(({ code }) => code),
    exits.map(({ stdout, stderr }) => stdout + stderr).join('\n'),
  ).toEqual(codes)
  check(
    (name) => read(dsh.workspace, name),
    exits.map(({ stdout }) => stdout),
  )
})
