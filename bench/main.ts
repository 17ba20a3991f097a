import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { installHosts, tarball } from '../tests/rig/build.ts'
import { allHosts } from '../tests/rig/hosts.ts'
import { choose, positiveInteger, program } from '../tests/rig/program.ts'
import { cases } from './cases.ts'
import { contenders } from './contenders.ts'
import { measure, type Result } from './measure.ts'
import { plot } from './plot.ts'
import { hardware, resultsTable, targetsTable } from './report.ts'
import { studies, studyTable } from './studies/index.ts'

const names = (all: { name: string }[]) => all.map((each) => each.name).join(',')

const USAGE = `./build.sh bench [options]

  --hosts LIST        of ${names(allHosts)}; 0.2 by default
  --cases LIST        of ${names([...cases, ...studies])}
                      (${names([...cases, ...studies].filter((each) => each.isOptional))} only when named)
  --contenders LIST   of ${names(contenders)}; by default each case has its own
  --tasks N           in place of each case's number; the targets are then left out
  --plots FOLDER      write a plot of each case there`

const chosen = <T extends { name: string }>(kind: string, all: T[], list = names(all)) =>
  list.split(',').map((name) => choose(kind, all, name))

const text = { type: 'string' } as const

await program(USAGE, { hosts: text, cases: text, contenders: text, tasks: text, plots: text }, async (flags) => {
  const hosts = chosen('host', allHosts, flags.hosts ?? '0.2')
  const usual = names([...cases, ...studies].filter((each) => !each.isOptional))
  const wanted = chosen('case', [...cases, ...studies], flags.cases ?? usual)
  const heats = cases
    .filter((benchCase) => wanted.includes(benchCase))
    .map((benchCase) => ({
      benchCase: { ...benchCase, tasks: flags.tasks ? positiveInteger('tasks', flags.tasks) : benchCase.tasks },
      field: chosen('contender', contenders, flags.contenders ?? benchCase.contenders.join()),
    }))
  installHosts(hosts)
  tarball()

  console.log(hardware())
  for (const host of hosts) {
    for (const { benchCase, field } of heats) {
      const results = new Map<string, Result>()
      for (const contender of field) {
        console.error(`Running ${contender.name} on DSH ${host.name}, ${benchCase.title}`)
        results.set(contender.name, await measure(host, benchCase, contender))
      }
      console.log(`\n${resultsTable(host, benchCase, results)}`)
      const file = flags.plots && join(flags.plots, `${benchCase.name}-${host.name}.svg`)
      if (file) writeFileSync(file, plot(`DSH ${host.version}, ${benchCase.title}`, results))
      const ours = results.get('swarm')
      if (ours && !flags.tasks) console.log(`\n${targetsTable(host, benchCase, ours, results)}`)
    }
    for (const study of studies.filter((study) => wanted.includes(study)))
      console.log(`\n${await studyTable(host, study)}`)
  }
})
