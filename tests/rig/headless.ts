import { Home, type Options } from './home.ts'
import type { Host } from './hosts.ts'

export class Headless extends Home {
  constructor(host: Host, options: Options = {}) {
    super(host, 'headless', options)
  }

  /** Starts a new session and returns its process, for signals. */
  start(prompt = 'Go.', flags: string[] = []) {
    return this.boot([...flags, prompt])
  }

  /** Runs a shell script in the workspace, in which `dsh --profile headless` is this DSH. */
  shell(script: string) {
    const dsh = `line=("$@"); dsh() { shift 2; "\${line[@]}" "$@"; }`
    return this.boot([], [], {}, ['bash', '-c', `${dsh}\n${script}`, 'bash']).exited
  }

  run(prompt?: string, flags?: string[]) {
    return this.start(prompt, flags).exited
  }
}
