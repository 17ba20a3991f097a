// Prints the licences of the npm packages that the given esbuild metafiles show as bundled, and of the wasm's crates.

import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const bundled = process.argv.slice(2).flatMap((file) => Object.keys(JSON.parse(readFileSync(file, 'utf8')).inputs))
const packages = bundled.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [])

const cargo = (...args) => execFileSync('cargo', [...args, '--locked'], { encoding: 'utf8', maxBuffer: 1e8 })
const target = 'wasm32-unknown-unknown'
const linked = cargo('tree', '--target', target, '--edges', 'normal,no-proc-macro', '--prefix', 'none')
const crates = JSON.parse(cargo('metadata', '--format-version', '1', '--filter-platform', target))
  .packages.filter(({ name, version, source }) => source && linked.includes(`\n${name} v${version}`))
  .map(({ manifest_path }) => dirname(manifest_path))

for (const folder of new Set([...packages, ...crates])) {
  const files = readdirSync(folder).filter((name) => /^licen[cs]e/i.test(name))
  // Where there is a choice of licences, the MIT licence is the one taken.
  const file = files.find((name) => /mit/i.test(name)) ?? files[0]
  console.log(
    `===== ${folder.split(/node_modules\/|\/(?=[^/]*-\d)/).at(-1)}\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`,
  )
}
