import { clock, duration } from '../format.ts'
import { Button, Search } from '../parts.tsx'
import { asJson, asMarkdown } from './export.ts'
import { type Filter, type Flow, nameOf } from './model.ts'

const ROUTES = ['parent', 'peer', 'group', 'human', 'system'] as const

export function Filters({ flow, filter, setFilter }: { flow: Flow; filter: Filter; setFilter(to: Filter): void }) {
  const { t, overview } = flow
  const choice = (field: 'lane' | 'route', options: string[][]) => (
    <select
      aria-label={t(`flow.by.${field}`)}
      value={filter[field]}
      onChange={(event) => setFilter({ ...filter, [field]: event.target.value })}
    >
      {[['', t(`flow.any.${field}`)], ...options].map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  )
  const parties = ['human', 'orchestrator', ...overview.roles.map(({ name }) => name)]
  const lanes = parties.map((name) => [name, nameOf(t, name)])
  const routes = ROUTES.map((route) => [route, t(`route.${route}`)])
  return (
    <>
      {choice('lane', lanes)}
      {choice('route', routes)}
      <Search t={t} text={filter.text} onChange={(text) => setFilter({ ...filter, text })} />
    </>
  )
}

function save(name: string, text: string) {
  const href = URL.createObjectURL(new Blob([text]))
  Object.assign(document.createElement('a'), { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

export function Footer({ flow }: { flow: Flow }) {
  const { t, overview, isFollowing, setFollowing } = flow
  const { name, visible, total, span, standing } = overview
  const isLive = standing !== 'stored' && standing !== 'terminated'
  const figures = span
    ? [
        [t('flow.first'), clock(span[0])],
        [t('flow.last'), clock(span[1])],
        [t('flow.duration'), duration(t, span[1] - span[0])],
      ]
    : []
  const exporter = (format: string, extension: string, write: typeof asJson) => (
    <Button
      icon="download"
      label={format}
      aria-label={t('flow.export', { format })}
      onClick={() => save(`${name}.${extension}`, write(flow))}
    />
  )
  return (
    <footer className="swarm-foot">
      {[[t('flow.messages'), `${visible} / ${total}`], ...figures].map(([label, value]) => (
        <span key={label}>
          {label} <b>{value}</b>
        </span>
      ))}
      <span className="swarm-status" data-status={isLive ? 'completed' : 'idle'}>
        {t(isLive ? 'flow.live' : 'flow.notLive')}
      </span>
      <label>
        <input type="checkbox" checked={isFollowing} onChange={(event) => setFollowing(event.target.checked)} />
        {t('flow.autoScroll')}
      </label>
      {exporter('Markdown', 'md', asMarkdown)}
      {exporter('JSON', 'json', asJson)}
    </footer>
  )
}
