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

  run(prompt?: string, flags?: string[]) {
    return this.start(prompt, flags).exited
  }
}
