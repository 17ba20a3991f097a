// A task's stage, and what it changed in the user's files.

import type { RowView } from '../../generated/core.js'
import { Facts, Link } from '../parts.tsx'
import { RowDiff } from './diff.tsx'
import { useCard } from './model.ts'

export function Tags({ row: { stage, state, files, editState, check, installAgain } }: { row: RowView }) {
  const { t, summary } = useCard()
  return (
    <>
      {stage && state !== 'completed' && <em className="swarm-tag">{t('stage', { stage, of: summary.stages })}</em>}
      {files.length > 0 && (
        <em className="swarm-tag" title={files.slice(0, 20).join('\n')}>
          {files.length === 1 ? files[0].split('/').at(-1) : t('fileCount', { count: files.length })}
        </em>
      )}
      {editState && (
        <em className="swarm-tag" data-edits={editState}>
          {t(`edits.${editState}`)}
        </em>
      )}
      {check && (
        <em className="swarm-tag" data-check={check}>
          {t(`check.${check}`)}
        </em>
      )}
      {installAgain.length > 0 && editState === 'applied' && (
        <em className="swarm-tag" data-install title={installAgain.join('\n')}>
          {t('installAgain')}
        </em>
      )}
    </>
  )
}

export function Files({ row }: { row: RowView }) {
  const { files, edits, installAgain } = row
  const { t } = useCard()
  const facts = [
    [t('files'), files.join('\n')],
    [t('conflicts'), edits?.conflicts?.join('\n')],
    [t('installAgain'), installAgain.join('\n')],
    [t('patch'), edits?.patch],
    [t('branch'), edits?.branch],
    [t('ignoredFiles'), edits?.ignored],
    [t('edits.error'), edits?.problem],
  ]
  return (
    <>
      {(files.length > 0 || edits) && <Facts facts={facts} />}
      {files.length > 0 && <RowDiff row={row} />}
    </>
  )
}

export function PatchLink({ row: { index, edits } }: { row: RowView }) {
  const { t, store, summary } = useCard()
  const href = store.url('patch', ['run', summary.run], ['task', `${index}`])
  return edits?.patch && <Link label={t('downloadPatch')} href={href} download={`${summary.run}-${index}.patch`} />
}
