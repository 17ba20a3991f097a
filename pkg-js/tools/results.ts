import { type Described, ResultsCall } from '../../generated/core.js'
import schemas from '../../generated/schemas.json' with { type: 'json' }
import { workspaceOf } from '../dsh/sessions.ts'
import type { Tool } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'
import { callerOf, textOutput } from './tool.ts'

export const resultsTool = ({ core, stores }: Swarm, described: Described): Tool => ({
  ...described,
  parameters: schemas.results,
  output: textOutput,
  isConcurrencySafe: () => true,
  async execute(query, call) {
    const store = stores.of(workspaceOf(callerOf(call)))
    const results = core.ask(() => new ResultsCall(query))
    const { run: id, first, count } = core.ask(() => results.wanted())
    if (id) {
      await stores.refuseIfElsewhere(store, id)
      const run = await store.read(id)
      return core.ask((engine) => results.page(engine, run?.share()))
    }
    const { runs, total } = await store.list(first, count)
    return core.ask((engine) => results.listing(engine, runs, total, store.folder))
  },
})
