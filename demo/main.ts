import { installHosts, tarball } from '../tests/rig/build.ts'
import { hostNamed } from '../tests/rig/hosts.ts'
import { program } from '../tests/rig/program.ts'
import { guiDemo } from './gui.ts'
import { DEFAULT_TASK, liveDemo, realModel } from './live.ts'
import { takeScreenshots } from './screenshots.ts'
import { scriptedDemo } from './scripted.ts'
import { trackedFiles } from './workspace.ts'

const USAGE = `./build.sh demo [options]

  --host NAME   0.1 (the default; needs only Node) or 0.2 (needs Python too)
  --headless    print the run in this terminal, in place of opening DSH's web GUI
  --no-open     print the GUI's address, and open no browser
  --images DIR  save the pictures of the docs there, and exit
  --live        use the real model with your DEEPSEEK_API_KEY, in place of the scripted one; headless
  --task TEXT   with --live, the task for /swarm`

const OPTIONS = {
  host: { type: 'string', default: '0.1' },
  headless: { type: 'boolean' },
  'no-open': { type: 'boolean' },
  images: { type: 'string' },
  live: { type: 'boolean' },
  task: { type: 'string' },
} as const

await program(USAGE, OPTIONS, async ({ host: name, headless, 'no-open': isQuiet, images, live, task }) => {
  const env = live && realModel()
  if (task && !live) throw new Error('--task needs --live: the scripted model knows only its own task.')
  const host = hostNamed(name)
  installHosts([host])
  tarball()
  const files = trackedFiles()
  if (images) return takeScreenshots(host, files, images)
  if (env) return liveDemo(host, files, task ?? DEFAULT_TASK, env)
  await (headless ? scriptedDemo(host, files) : guiDemo(host, files, !isQuiet))
})
