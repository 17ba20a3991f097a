// Finds and ends the processes of agents. DSH puts the agent's id in the environment of every command that it runs.

import { execFile } from 'node:child_process'
import { readdir, readFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'

/** A process can start another between our look and our signal. */
const ROUNDS = 20
const ROUND_MS = 50

interface Process {
  pid: number
  environment: string[]
}

async function fromProc() {
  const processes: Process[] = []
  for (const name of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
    const environment = await readFile(`/proc/${name}/environ`, 'latin1').catch(() => '')
    processes.push({ pid: Number(name), environment: environment.split('\0') })
  }
  return processes
}

async function fromPs(): Promise<Process[]> {
  const { stdout } = await promisify(execFile)('/bin/ps', ['-xEww', '-o', 'pid=,command='], { maxBuffer: 2 ** 28 })
  return stdout.split('\n').map((line) => ({ pid: Number.parseInt(line, 10), environment: line.split(' ') }))
}

/** Windows does not show one process the environment of another. */
const listProcesses = { linux: fromProc, darwin: fromPs }[process.platform as string]

function kill(target: number) {
  try {
    process.kill(target, 'SIGKILL')
  } catch {
    // It has ended, or it leads no group.
  }
}

/** Returns whether it is certain that no process of these agents is left. */
export async function endProcessesOf(agents: string[]) {
  const marks = new Set(agents.map((id) => `DSH_SESSION_ID=${id}`))
  for (let round = 0; round < ROUNDS; round++) {
    const all = await listProcesses?.().catch(() => undefined)
    const ours = all?.filter(({ pid, environment }) => pid > 1 && environment.some((it) => marks.has(it)))
    // This DSH may itself have been started by one of those commands.
    if (!ours || ours.some(({ pid }) => pid === process.pid)) return false
    if (ours.length === 0) return true
    for (const { pid } of ours) {
      // Its group also holds the children that cleared their environment.
      kill(-pid)
      kill(pid)
    }
    await sleep(ROUND_MS)
  }
  return false
}
