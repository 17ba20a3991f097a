import { join, win32 } from 'node:path'
import { cache } from './paths.ts'
import { choose } from './program.ts'
import { type Connect, connect01, connect02, connect012 } from './web-api.ts'

/** A row of a DSH patch file. */
export type Row = Record<string, unknown>

export interface Host {
  name: '0.1' | '0.1.2' | '0.1.5' | '0.2' | 'windows'
  version: string
  bin: string
  /** The host whose `dsh plugin` installs for this one. */
  installer?: Host
  /** Where homes and workspaces must be, if not in the usual scratch folder. */
  scratch?: string
  /** A path as this host spells it, where that differs. */
  spell?(path: string): string
  provider: string
  defaultModel: string
  otherModel: string
  /** The tools mode, and the web preset, in which the model calls tools from a program. */
  codeMode: string
  /** Rows that can reach a server other than the model, or that this build cannot load. */
  disabledRows: { headless: string[]; web: string[] }
  webEnv: Record<string, string>
  connect: Connect
  /** Where the GUI records that its first-visit notice was read. */
  welcomeNotice: { namespace: string; version: string }
  /** Rows that let the headless profile's `workflow` tool run this many agents at once. */
  workflowPool(size: number): Row[]
}

/** DSH 0.2's limits on subagents. A patch replaces a row's whole config, so give every value that matters. */
export const subagentLimits = (config: { maxActiveSubagents?: number; maxDepth?: number }): Row => ({
  id: 'subagent',
  config,
})

const outbound02 = ['web-search-deepseek', 'web-deepseek-api', 'deepseek-account', 'llm-deepseek-account']

const requiring = (hook: string) => ({ NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, hook))}` })

const fromWheel = (name: string) =>
  join(cache, 'hosts', name, process.platform === 'win32' ? 'venv/Scripts/dsh.exe' : 'venv/bin/dsh')

/** The two releases that every test runs on. */
export const allHosts: Host[] = [
  {
    name: '0.1',
    version: '0.1.0-rc.8',
    bin: join(cache, 'hosts/0.1/node_modules/.bin/dsh'),
    provider: 'deepseek-official',
    defaultModel: 'deepseek-v4-flash',
    otherModel: 'deepseek-v4-pro',
    codeMode: 'code',
    disabledRows: { headless: ['web-search-deepseek'], web: ['web-search-deepseek'] },
    webEnv: {},
    connect: connect01,
    welcomeNotice: { namespace: 'ui-onboarding', version: '2026-08-13.1' },
    workflowPool: (size) => [
      { id: 'workflow-worker-thread', config: { provider: 'spawn', maxConcurrentAgents: size } },
    ],
  },
  {
    name: '0.2',
    version: '0.2.1-rc.2',
    bin: fromWheel('0.2'),
    provider: 'deepseek-official',
    defaultModel: 'deepseek-flash',
    otherModel: 'deepseek-v4-pro',
    codeMode: 'ptc',
    disabledRows: {
      headless: outbound02,
      web: [...outbound02, 'account-controller', 'ui-settings-account'],
    },
    webEnv: requiring('picker-hook.cjs'),
    connect: connect02,
    welcomeNotice: { namespace: 'ui-settings-general', version: '2026-09-28.1' },
    workflowPool: (size) => [
      { id: 'workflow-ptc', config: { provider: 'spawn', maxConcurrentAgents: size } },
      { id: 'ptc-runtime', config: { maxPendingCalls: 512 } },
      subagentLimits({ maxActiveSubagents: size }),
    ],
  },
]

const [oldest, newest] = allHosts
// The inventory fails every request once a single-file plugin is loaded.
const disabled01 = ['web-search-deepseek', 'session-title-llm', 'plugin-package-inventory-deepseek']

const between = (name: '0.1.2' | '0.1.5', defaultModel: string, connect: Connect): Host => ({
  ...oldest,
  name,
  version: `${name}-rc.1`,
  bin: fromWheel(name),
  defaultModel,
  codeMode: 'ptc',
  disabledRows: { headless: disabled01, web: disabled01 },
  webEnv: requiring('wheel-hook.cjs'),
  connect,
})

const releases = [
  oldest,
  between('0.1.2', 'deepseek-v4-flash', connect012),
  between('0.1.5', 'deepseek-flash', connect02),
  newest,
]

const driveC = join(cache, 'hosts/windows/prefix/drive_c')

const underWine: Host = {
  ...newest,
  name: 'windows',
  version: `${newest.version} for Windows, under Wine`,
  bin: join(cache, 'hosts/windows/dsh'),
  installer: newest,
  // DSH finds its native modules only while it works on drive C.
  scratch: join(driveC, 'scratch'),
  spell: (path) => win32.join('C:', path.slice(driveC.length)),
  webEnv: {},
}

export const hostNamed = (name: string) => choose('host', [...releases, underWine], name)

const named = process.env.SWARM_HOST ? [hostNamed(process.env.SWARM_HOST)] : undefined

/** Both main hosts, or the one that SWARM_HOST names. */
export const hosts = named ?? allHosts

/** Every release, or the one that SWARM_HOST names. */
export const everyRelease = named ?? releases
