import { expect, test } from 'vitest'
import { parseEnvelope } from './envelope.ts'

test('parses an envelope whose answers hold code', () => {
  const text = `<agent_swarm_result>
<summary>completed: 1, aborted: 1</summary>
<run id="run-3f9a61c2" status="cancelled"/>
<resume_hint>go on</resume_hint>
<subagent agent_id="a" item="&quot;x&quot; &amp;&#10;y" outcome="completed">Vec<u8> &&
more</subagent>
<subagent item="b" state="not_started" outcome="aborted"/>
</agent_swarm_result>`
  expect(parseEnvelope(text)).toEqual({
    summary: 'completed: 1, aborted: 1',
    counts: { completed: 1, aborted: 1 },
    run: { id: 'run-3f9a61c2', status: 'cancelled' },
    resumeHint: 'go on',
    rows: [
      { agent_id: 'a', item: '"x" &\ny', outcome: 'completed', text: 'Vec<u8> &&\nmore' },
      { item: 'b', state: 'not_started', outcome: 'aborted' },
    ],
  })
})
