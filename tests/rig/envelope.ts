type Attributes = Record<string, string>

export interface Envelope {
  summary: string
  /** The summary's numbers, such as `{ completed: 2, failed: 1 }`. */
  counts: Record<string, number>
  run: Attributes
  resumeHint?: string
  /** Each row's attributes, and its body as `text`, exactly as the lead reads it. */
  rows: Attributes[]
}

const NAMED: Attributes = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }

const decode = (value: string) =>
  value.replace(/&(#x?)?(\w+);/g, (entity, numeric, name) =>
    numeric ? String.fromCodePoint(Number.parseInt(name, numeric === '#x' ? 16 : 10)) : (NAMED[name] ?? entity),
  )

/** Not an XML parser: answers keep their `<` and `&`, so the envelope is not well-formed XML. */
export function elements(text: string, tag: string): Attributes[] {
  const pattern = new RegExp(`<${tag}((?:\\s+\\w+="[^"]*")*)\\s*(?:/>|>(.*?)</${tag}>)`, 'gs')
  return [...text.matchAll(pattern)].map(([, attributes, body]) => ({
    ...Object.fromEntries([...attributes.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, value]) => [key, decode(value)])),
    ...(body === undefined ? {} : { text: body }),
  }))
}

export function parseEnvelope(text = ''): Envelope {
  const body = elements(text, 'agent_swarm_result')[0]?.text
  if (body === undefined) throw new Error(`Not a result envelope: ${text}`)
  const summary = elements(body, 'summary')[0]?.text ?? ''
  return {
    summary,
    counts: Object.fromEntries([...summary.matchAll(/(\w+): (\d+)/g)].map(([, name, count]) => [name, Number(count)])),
    run: elements(body, 'run')[0] ?? {},
    resumeHint: elements(body, 'resume_hint')[0]?.text,
    rows: elements(body, 'subagent'),
  }
}
