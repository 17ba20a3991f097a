import { type ChildProcess, execFileSync, spawn } from 'node:child_process'

export interface Exit {
  stdout: string
  stderr: string
  code: number | null
  signal: NodeJS.Signals | null
}

/** The start time tells a process from a later one with the same id. */
function processTable() {
  return execFileSync('ps', ['-A', '-o', 'pid=,ppid=,rss=,lstart='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => {
      const [pid, parent, rssKb, ...started] = line.trim().split(/\s+/)
      return { pid: Number(pid), parent: Number(parent), rssKb: Number(rssKb), identity: `${pid} ${started}` }
    })
}

const unended = new Set<DshProcess>()
const endAll = () => {
  for (const dsh of unended) dsh.end()
}
// In front, so that nothing still writes to the scratch folder when that is removed.
process.prependOnceListener('exit', endAll)

export class DshProcess {
  stdout = ''
  stderr = ''
  running = true
  readonly exited: Promise<Exit>
  #child: ChildProcess
  #descendants = new Set<string>()

  constructor(bin: string, args: string[], options: { cwd: string; env: NodeJS.ProcessEnv }) {
    const child = spawn(bin, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] })
    this.#child = child
    unended.add(this)
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        this[stream] += text
      })
    }
    child.once('error', (error) => {
      this.stderr += `${error.message}. ./build.sh test installs the hosts.`
    })
    this.exited = new Promise((resolve) =>
      child.once('close', (code, signal) => {
        this.running = false
        resolve({ stdout: this.stdout, stderr: this.stderr, code, signal })
      }),
    )
  }

  get pid() {
    return this.#child.pid!
  }

  /** Resident memory in bytes. */
  rss() {
    return (processTable().find(({ pid }) => pid === this.pid)?.rssKb ?? 0) * 1024
  }

  /** Signals DSH alone. Commands that it started can outlive it, as they do for a user, until `end`. */
  kill(signal: NodeJS.Signals = 'SIGKILL') {
    if (this.running && process.platform === 'win32') {
      // There the wheel's launcher is DSH's parent, and there are no signals.
      execFileSync('taskkill', ['/f', '/t', '/pid', String(this.pid)])
    } else if (this.running) {
      const table = processTable()
      const family = [this.pid]
      for (const ancestor of family) {
        for (const { pid, identity } of table.filter(({ parent }) => parent === ancestor)) {
          family.push(pid)
          this.#descendants.add(identity)
        }
      }
      this.#child.kill(signal)
    }
    return this.exited
  }

  /** Ends DSH and everything that it started. */
  end() {
    this.kill()
    unended.delete(this)
    const left = this.#descendants.size > 0 ? processTable() : []
    for (const { pid } of left.filter(({ identity }) => this.#descendants.has(identity))) {
      try {
        process.kill(pid, 'SIGKILL')
      } catch {
        // It ended by itself since the table was read.
      }
    }
    return this.exited
  }
}
