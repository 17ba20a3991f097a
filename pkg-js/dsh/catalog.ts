import type { LlmProvider, Model } from '../../generated/core.js'
import type { Agent, Llm } from './types.ts'

/** What the agent is using now. Its `options` still hold the model that the session began with. */
export const modelOf = (agent: Agent): Model => agent.session.requestHeader()?.config ?? agent.options

/** A provider that cannot list its models must not hide the others. */
export function catalogOf(llm: Llm): Promise<LlmProvider[]> {
  const withEfforts = async (provider: string, id: string) => {
    const info = await llm.resolveModelInfo(provider, id).catch(() => undefined)
    return {
      id,
      efforts: info?.reasoning?.efforts.map((effort) => effort.id) ?? [],
      context: info?.context?.contextWindow,
    }
  }
  return Promise.all(
    llm.listProviders().map(async ({ id }) => {
      const models = await llm.listModels(id).catch(() => [])
      return { id, models: await Promise.all(models.map((model) => withEfforts(id, model.id))) }
    }),
  )
}
