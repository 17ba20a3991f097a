import { constants } from 'node:os'
import { type ParseArgsOptionsConfig, parseArgs } from 'node:util'

/** Runs a command-line program that uses the rig outside vitest. */
export async function program(
  usage: string,
  options: ParseArgsOptionsConfig,
  main: (values: Record<string, any>) => Promise<void>,
) {
  // By default a signal skips the exit handlers, which end the hosts and remove their homes.
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => process.exit(128 + constants.signals[signal]))
  }
  try {
    const { values } = parseArgs({ options: { ...options, help: { type: 'boolean', short: 'h' } } })
    if (values.help) console.log(usage)
    else await main(values)
  } catch (error) {
    console.error(error instanceof Error ? error.message : error)
    process.exit(1)
  }
}

export function choose<T extends { name: string }>(kind: string, all: T[], name: string): T {
  const chosen = all.find((each) => each.name === name)
  if (!chosen) throw new Error(`No ${kind} "${name}". Choose from: ${all.map((each) => each.name).join(', ')}`)
  return chosen
}

export function positiveInteger(flag: string, text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${flag} takes a positive whole number, not "${text}"`)
  return Number(text)
}
