import { installHosts, tarball } from '../tests/rig/build.ts'
import { allHosts } from '../tests/rig/hosts.ts'
import { choose, positiveInteger, program } from '../tests/rig/program.ts'
import { cases } from './cases.ts'
import { contenders } from './contenders.ts'
import { guiTable } from './gui.ts'
import { measure, type Result } from './measure.ts'
import { hardware, resultsTable, targetsTable } from './report.ts'

const names = (all: { name: string }[]) => all.map((each) => each.name).join(',')

const GUI = { name: 'gui' }

const USAGE = `./build.sh bench [options]

  --hosts LIST        of ${names(allHosts)}
  --cases LIST        of ${names([...cases, GUI])}
  --contenders LIST   of ${names(contenders)}; by default each case has its own
  --tasks N           in place of each case's number; the targets are then left out`

const chosen = <T extends { name: string }>(kind: string, all: T[], list = names(all)) =>
  list.split(',').map((name) => choose(kind, all, name))

const text = { type: 'string' } as const

await program(USAGE, { hosts: text, cases: text, contenders: text, tasks: text }, async (flags) => {
  const hosts = chosen('host', allHosts, flags.hosts)
  const wanted = chosen('case', [...cases, GUI], flags.cases)
  const heats = cases
    .filter((benchCase) => wanted.includes(benchCase))
    .map((benchCase) => ({
      benchCase: { ...benchCase, tasks: flags.tasks ? positiveInteger('tasks', flags.tasks) : benchCase.tasks },
      field: chosen('contender', contenders, flags.contenders ?? benchCase.contenders.join()),
    }))
  installHosts(hosts)
  if (heats.some(({ field }) => field.some((contender) => contender.options(hosts[0]).install !== false))) tarball()

  console.log(hardware())
  for (const host of hosts) {
    for (const { benchCase, field } of heats) {
      const results = new Map<string, Result>()
      for (const contender of field) {
        console.error(`Running ${contender.name} on DSH ${host.name}, ${benchCase.title}`)
        results.set(contender.name, await measure(host, benchCase, contender))
      }
      console.log(`\n${resultsTable(host, benchCase, results)}`)
      const ours = results.get('swarm')
      if (ours && !flags.tasks) console.log(`\n${targetsTable(benchCase, ours, results)}`)
    }
    if (wanted.includes(GUI))
      console.log(`\n${await guiTable(host, flags.tasks && positiveInteger('tasks', flags.tasks))}`)
  }
})
