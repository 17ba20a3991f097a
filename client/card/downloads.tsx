import { explainRefusal } from '../format.ts'
import { Icon } from '../icons.tsx'
import { Link, Notice } from '../parts.tsx'
import { useCard } from './model.ts'

const FORMATS = [
  ['CSV', 'csv'],
  ['Excel', 'xlsx'],
  ['Markdown', 'md'],
  ['JSON Lines', ''],
]

export function Downloads() {
  const { t, store, summary } = useCard()
  return (
    <div className="swarm-notice swarm-downloads">
      <Icon name="download" />
      <p>{t('download')}</p>
      {FORMATS.map(([label, format]) => (
        <Link
          key={label}
          label={label}
          href={store.url('results', ['run', summary.run], ['format', format])}
          download={`${summary.run}.${format || 'jsonl'}`}
        />
      ))}
    </div>
  )
}

/** The download is made from the journal, so it is there even if the file could not be written. */
export function OutputFile({ isLive }: { isLive: boolean }) {
  const { t, store, summary } = useCard()
  if (!summary.output) return null
  const { name, problem, refusal, former } = summary.output
  const href = store.url(
    'results',
    ['run', summary.run],
    ['format', name.replace(/.*\./, '').toLowerCase()],
    ['output', ''],
  )
  const isUnwritten = Boolean(problem) || summary.reason?.[0] === 'crashed'
  const file = name.replace(/.*[/\\]/, '')
  return (
    <Notice
      tone={isUnwritten ? 'warn' : 'info'}
      control={!isLive && <Link label={t('downloadFile')} href={href} download={file} />}
    >
      {t(isLive ? 'output.planned' : isUnwritten ? 'output.unwritten' : 'output.written', { name })}
      {problem && <small>{(refusal && explainRefusal(t, JSON.parse(refusal))) || problem}</small>}
      {former && <small>{t('output.former', { name: former })}</small>}
    </Notice>
  )
}
