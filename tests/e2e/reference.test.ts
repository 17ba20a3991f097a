import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import schemas from '../../generated/schemas.json' with { type: 'json' }
import { repository } from '../rig/index.ts'

/** The rows of the first table under a heading, as their cells. */
function tableUnder(page, heading) {
  const section = readFileSync(join(repository, 'docs', page), 'utf8').split(`\n## ${heading}\n`)[1]
  const rows = section
    .match(/(^\|.*\n)+/m)[0]
    .trim()
    .split('\n')
  return rows.slice(2).map((row) => row.split('|').slice(1, -1))
}

const namesIn = (cell, pattern = /`(\w+)`/g) => [...cell.matchAll(pattern)].map(([, name]) => name)

test.each([
  ['swarm_batch', schemas.batch],
  ['swarm_results', schemas.results],
])('the reference has each parameter of %s', (tool, schema) => {
  expect(tableUnder('tools.md', tool).flatMap(([name]) => namesIn(name))).toEqual(Object.keys(schema.properties))
  expect(JSON.stringify(schema).length).toBeLessThanOrEqual(5000)
})

test('the reference has each team tool with its parameters', () => {
  const notOffered = namesIn(readFileSync(join(repository, 'docs/teams.md'), 'utf8').match(/schemas leave out .*/)[0])
  const listed = tableUnder('teams.md', 'Tools').map(([tool, parameters]) => [
    ...namesIn(tool),
    [...namesIn(parameters).filter((name) => !notOffered.includes(name)), 'swarmId'],
    namesIn(parameters, /\*\*`(\w+)`/g),
  ])
  expect(listed).toEqual(
    schemas.team.map(({ name, parameters }) => [name, Object.keys(parameters.properties), parameters.required ?? []]),
  )
})
