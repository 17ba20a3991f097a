import { readFileSync } from 'node:fs'
import { join } from 'node:path'

export const SHOP = ['cart', 'money', 'verify'].map((name) => `shop/${name}.mjs`)

/** The example that runs the job file of this name, with the other files of this folder that it reads. */
export function jobOf(name: string, ...inputs: string[]) {
  const files = [`${name}.yaml`, ...inputs].map((file) => [file, readFileSync(join(import.meta.dirname, file), 'utf8')])
  return { name, task: `/swarm run ${name}.yaml`, files: Object.fromEntries(files) }
}
