import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { type ModelOptions, ScriptedModel } from '../model/server.ts'
import { tarball } from './build.ts'
import type { Host, Row } from './hosts.ts'
import { remove, scratch } from './paths.ts'
import { DshProcess } from './process.ts'
import { isLead } from './scripts.ts'

const PACKAGE = 'dsh-swarm-wasm'

/** What the user's own patch file holds. */
export interface Config {
  /** The plugin's settings. */
  settings?: object
  rows?: Row[]
  /** Paths of single-file plugins to load as well. */
  plugins?: string[]
  /** Adds the provider `gateway`, with the models `small` and `large`: the scripted model through llm-pi-ai. */
  gateway?: boolean
}

export interface Options extends Config, ModelOptions {
  /** The arguments of `dsh plugin add`, or false for no plugin. The packed tarball by default. */
  install?: string[] | false
  /** Workspace files: their text by relative path. */
  files?: Record<string, string>
  permission?: 'read-only' | 'workspace-write' | 'danger-full-access'
  toolsMode?: string
  /** `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv
}

/** Nothing of the user's own DSH or of vitest may reach the host. */
const inheritedEnv = () =>
  Object.fromEntries(
    Object.entries(process.env).filter(([key]) => !/^(DSH_|DEEPSEEK_|VITEST|NODE_(ENV|OPTIONS|PATH)$)/.test(key)),
  )

const gatewayRow = (url: string): Row => ({
  id: 'llm-pi-ai',
  config: {
    providers: {
      gateway: {
        api: 'openai-completions',
        baseURL: `${url}/v1`,
        apiKeyEnv: 'DEEPSEEK_API_KEY',
        // Makes the adapter name the session in each request.
        cacheRetention: 'long',
        models: ['small', 'large'].map((id) => ({ id, reasoningEfforts: { off: null, low: 'low', high: 'high' } })),
      },
    },
  },
})

/** A throw-away DSH home and workspace, with a scripted model of its own. */
export class Home {
  readonly host: Host
  readonly profile: 'headless' | 'web'
  readonly model: ScriptedModel
  readonly home: string
  readonly workspace: string
  readonly profileDir: string
  /** The installed package. */
  readonly pluginDir: string
  #root: string
  #options: Options
  #processes: DshProcess[] = []

  constructor(host: Host, profile: Home['profile'], options: Options) {
    this.host = host
    if (host.scratch) mkdirSync(host.scratch, { recursive: true })
    this.#root = mkdtempSync(join(host.scratch ?? scratch(), 'dsh-'))
    this.profile = profile
    this.#options = options
    this.model = new ScriptedModel({ exempt: isLead, ...options })
    this.home = join(this.#root, 'home')
    this.workspace = join(this.#root, 'workspace')
    this.profileDir = join(this.home, 'profiles', profile)
    this.pluginDir = join(this.profileDir, 'node_modules', PACKAGE)
  }

  async open() {
    const { install, files = {} } = this.#options
    await this.model.start()
    for (const folder of [this.workspace, join(this.#root, 'tmp')]) mkdirSync(folder)
    this.write(files)
    if (install === false) await this.#succeed(['--profile', this.profile, '--dump-config'])
    else if (install) await this.plugin('add', ...install)
    else await this.#installTarball()
    this.configure(this.#options)
    return this
  }

  write(files: Record<string, string | Buffer>) {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.workspace, name)
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, content)
    }
  }

  /** Replaces the profile's patch file. */
  configure({ settings, rows = [], plugins = [], gateway }: Config) {
    // Inside the profile, a plugin can import the host's packages.
    for (const file of plugins) cpSync(file, join(this.profileDir, basename(file)))
    const patch = [
      ...(settings ? [{ id: 'swarm', config: settings }] : []),
      ...(gateway ? [gatewayRow(this.model.url)] : []),
      ...plugins.map((file) => ({ insert: [{ id: basename(file), name: `./${basename(file)}` }] })),
      ...rows,
    ]
    writeFileSync(join(this.profileDir, 'cordis.patch.yml'), JSON.stringify(patch, null, 2))
  }

  /** Runs `dsh plugin` on this profile. */
  plugin(...args: string[]) {
    return this.#succeed(['plugin', '--profile', this.profile, ...args])
  }

  async removePlugin() {
    await this.plugin('remove', PACKAGE)
    this.configure({ ...this.#options, settings: undefined })
  }

  async close() {
    await Promise.all(this.#processes.map((dsh) => dsh.end()))
    remove(this.#root)
    this.model.close()
  }

  /** Starts the profile. The rig's own rows go in an overlay, which settings never rewrite. */
  protected boot(args: string[], rows: Row[] = [], env = {}, wrapper: string[] = []) {
    const overlay = join(this.#root, 'overlay.yml')
    const offline = this.host.disabledRows[this.profile].map((id) => ({ id, disabled: true }))
    writeFileSync(overlay, JSON.stringify([...offline, ...rows]))
    const [bin, ...rest] = [...wrapper, this.host.bin, '--profile', this.profile, '--patch', overlay, ...args]
    return this.#spawn({ bin }, rest, env)
  }

  #spawn({ bin }: Pick<Host, 'bin'>, args: string[], extraEnv = {}) {
    const env = {
      ...inheritedEnv(),
      // DSH leaves folders in it.
      TMPDIR: join(this.#root, 'tmp'),
      DSH_HOME: this.home,
      DSH_AGENTS_HOME: join(this.#root, 'agents'),
      DSH_TELEMETRY_MODE: 'DISABLED',
      DSH_PERMISSION_MODE: this.#options.permission ?? 'danger-full-access',
      DSH_TOOLS_MODE: this.#options.toolsMode,
      DEEPSEEK_BASE_URL: this.model.url,
      DEEPSEEK_API_KEY: 'no-key-is-needed',
      ...extraEnv,
      ...this.#options.env,
    }
    const dsh = new DshProcess(bin, args, { cwd: this.workspace, env })
    this.#processes.push(dsh)
    return dsh
  }

  async #succeed(args: string[]) {
    const exit = await this.#spawn(this.host.installer ?? this.host, args).exited
    if (exit.code !== 0) throw new Error(`dsh ${args.join(' ')} failed:\n${exit.stdout}\n${exit.stderr}`)
    return exit
  }

  /** Installs once for each host and profile, and copies that home afterwards. */
  async #installTarball() {
    const template = join(scratch(), `installed-${this.host.name}-${this.profile}`)
    if (!existsSync(template)) {
      await this.plugin('add', tarball())
      try {
        renameSync(this.home, template)
      } catch (error) {
        // Another vitest worker may have been first.
        if (!existsSync(template)) throw error
        remove(this.home)
      }
    }
    // A copy also parts the files from pnpm's store, so that a test may overwrite them.
    cpSync(template, this.home, { recursive: true, verbatimSymlinks: true })
  }
}
