// Real projects with their own tests, fetched with npm and pip into a throw-away folder.

import assert from 'node:assert/strict'
import { exec, execSync } from 'node:child_process'
import { mkdtempSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import { answer, batch, itemOf } from '../../tests/e2e/support.ts'
import { until } from '../../tests/model/until.ts'
import { parseEnvelope } from '../../tests/rig/envelope.ts'
import { scratch } from '../../tests/rig/paths.ts'
import { call, lead, promptsOf, toolResultsOf } from '../../tests/rig/scripts.ts'
import { type Finding, requireAll, type Study, trial } from './study.ts'
import { COMMIT } from './worktrees.ts'

const [QS, CACHETOOLS] = ['qs@6.13.0', 'cachetools==5.5.0']
const QS_TESTS = "node_modules/.bin/tape 'test/**/*.js'"
const INSTALL = '--ignore-scripts --no-audit --no-fund --prefer-offline --legacy-peer-deps --git=false'
const WORKERS = 32
/** The clean installs that are timed. Their time and disk are scaled up to all the workers. */
const SAMPLED = 4

const sh = (cwd: string, command: string) => execSync(command, { cwd, encoding: 'utf8', stdio: 'pipe' })
const temporary = () => mkdtempSync(join(scratch(), 'project-'))
const megabytes = (folder: string) => Number.parseInt(sh(folder, 'du -sk .'), 10) / 1000
const shell = (command: string) => call('bash', { command, description: 'Work' })

let qs: string | undefined

function copyQs(to: string) {
  if (!qs) {
    qs = temporary()
    sh(qs, `npm pack ${QS} && tar xzf *.tgz --strip-components=1 && rm *.tgz && echo node_modules > .gitignore`)
    // It checks the README, and needs a package that is on no registry.
    sh(qs, 'npm pkg delete devDependencies.evalmd')
    sh(qs, `npm install --package-lock ${INSTALL} && ${COMMIT}`)
  }
  sh(qs, `cp -R . '${to}'`)
}

export const ready: Study = {
  name: 'ready',
  title: `${WORKERS} workers ready to run the tests of ${QS}, beside git worktree add and npm ci for each`,
  isOptional: true,
  async run(host) {
    const [project, trees] = [temporary(), temporary()]
    copyQs(project)
    const [start, left] = [performance.now(), [...Array(SAMPLED).keys()]]
    const install = async () => {
      for (let tree = left.pop(); tree !== undefined; tree = left.pop())
        await promisify(exec)(`git worktree add -d '${trees}/${tree}' && cd '${trees}/${tree}' && npm ci ${INSTALL}`, {
          cwd: project,
        })
    }
    await Promise.all(Array.from({ length: Math.min(availableParallelism(), SAMPLED) }, install))
    const [theirSeconds, theirDisk] = [(performance.now() - start) / 1000, megabytes(trees)].map(
      (it) => (it * WORKERS) / SAMPLED,
    )

    let [home, disk, calledAt, seconds] = ['', 0, 0, 0]
    const arrived = new Set()
    const worker = async (request) => {
      if (request.step > 0)
        return /# ok\s*$/.test(toolResultsOf(request)[0]) ? answer(request) : 'TASK FAILED: the tests'
      if (arrived.add(itemOf(request)).size === WORKERS)
        [seconds, disk] = [(performance.now() - calledAt) / 1000, megabytes(home)]
      await until(() => disk > 0, 300_000)
      return itemOf(request) === `item-${WORKERS - 1}` ? shell(`${QS_TESTS} | tail`) : answer(request)
    }
    const begin = () => {
      calledAt = performance.now()
      return batch(WORKERS, { isolation: 'worktree' })
    }
    const { result } = await trial(host, { script: lead([begin], worker) }, (dsh) => {
      home = join(dsh.home, 'swarm')
      copyQs(dsh.workspace)
    })
    requireAll(result, WORKERS)
    return [
      ['MB of dependencies', megabytes(join(project, 'node_modules')), { least: 50 }],
      [`seconds for the clean installs, from ${SAMPLED} of them`, theirSeconds],
      ['seconds until the last worker asks its model', seconds],
      ['times sooner', theirSeconds / seconds, { least: 5 }],
      ['MB on disk', disk],
      ["share of the clean installs' disk", disk / theirDisk, { most: 0.2 }],
    ]
  },
}

/** Each item's commands: its first edit, and what it does when that comes back. */
function job(file: string, breaks: string, define: string, use: string, log: string) {
  const note = (name: string) => `echo '- ${name}' >> ${log}`
  return {
    mends: [`${breaks} && ${note('mends')}`, `git checkout ${file}`],
    hopeless: [breaks],
    // These two merge cleanly, and break the tests together.
    uses: [use],
    adds: [define, `git checkout . && echo kept > NOTE`],
    one: [note('one'), note('one')],
    two: [note('two'), note('two')],
  }
}

export const projects: Study = {
  name: 'projects',
  title: `checked edits in DSH's sandbox, on ${QS} and on ${CACHETOOLS} with its environment outside the repository`,
  isOptional: true,
  async run(host) {
    const run = async (name: string, commands: object, check: string, prepare, env = {}): Promise<Finding[]> => {
      let workspace = ''
      const worker = (request) => {
        const command = commands[itemOf(request)][promptsOf(request).length - 1]
        return command && request.step === 2 * promptsOf(request).length - 2 ? shell(command) : answer(request)
      }
      const verify = () => {
        execSync(check, { cwd: workspace, env: { ...process.env, ...env }, stdio: 'pipe' })
        return 'done'
      }
      // The sandbox must keep the check out of the user's own tree.
      const begin = () => batch(Object.keys(commands), { check: `! touch '${workspace}/x' 2>/dev/null && ${check}` })
      const script = lead([begin, verify], worker)
      const { result, seconds, workers } = await trial(host, { script, env, permission: 'workspace-write' }, (dsh) => {
        workspace = dsh.workspace
        prepare(workspace)
      })
      const states = parseEnvelope(result).rows.map(({ edits, check }) => `${edits} ${check}`)
      assert.deepEqual(states, ['applied passed', 'not_applied failed', ...Array(4).fill('applied passed')], result)
      const redone = workers.filter(({ request }) => request.step === 2).map(({ request }) => itemOf(request))
      assert.deepEqual(redone.sort(), ['adds', 'hopeless', 'mends', 'one', 'two'])
      return [[`${name}: seconds for 6 tasks, of which 5 go back and 1 is kept out`, seconds]]
    }

    const javascript = job(
      'lib/formats.js',
      "sed -i.old \"s/'+')/'-')/\" lib/formats.js && rm lib/*.old",
      `sed -i.old 's/RFC3986: Format.RFC3986/&, added: 1/' lib/formats.js && rm lib/*.old`,
      `echo "require('assert')(!require('../lib/formats').added)" > test/new.js`,
      'CHANGELOG.md',
    )
    const python = job(
      'src/cachetools/keys.py',
      "echo 'def hashkey(*args, **named): return 0' >> src/cachetools/keys.py",
      `echo 'added = 1' >> src/cachetools/func.py`,
      `printf 'import cachetools.func\\nassert not hasattr(cachetools.func, "added")\\n' > tests/test_new.py`,
      'CHANGELOG.rst',
    )
    const venv = temporary()
    const fetchPython = (workspace: string) => {
      sh(
        workspace,
        `python3 -m venv '${venv}' && '${venv}/bin/pip' download --no-deps --no-binary cachetools ${CACHETOOLS}`,
      )
      sh(
        workspace,
        "tar xzf *.tar.gz --strip-components=1 && rm *.tar.gz && printf '__pycache__\\n*.egg-info\\n' > .gitignore",
      )
      sh(workspace, `'${venv}/bin/pip' install -e . && ${COMMIT}`)
    }
    const PATH = `${venv}/bin${delimiter}${process.env.PATH}`
    return [
      ...(await run('JavaScript', javascript, QS_TESTS, copyQs)),
      ...(await run('Python', python, 'python -m unittest', fetchPython, { PATH })),
    ]
  },
}
