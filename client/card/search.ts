import { useEffect } from 'react'
import type { Summary } from '../../generated/core.js'
import { request } from '../request.ts'
import type { Store } from '../store.ts'
import { type Card, countOf, isLive } from './model.ts'

const TYPING_MS = 60
const LIVE_MS = 2000

/** The page has only the start of each text, so the host searches the whole, and again while answers come in. */
export function useSearch(store: Store, summary: Summary, text: string, choose: Card['choose']) {
  const live = isLive(summary)
  const url = text.trim() && store.url('search', ['run', summary.run], ['text', text])
  // biome-ignore lint/correctness/useExhaustiveDependencies: a closed run with other counts has other answers
  useEffect(() => {
    if (!url) return
    let isWanted = true
    const search = async () => {
      const found = await request(url)
        .then(async (response) => ({ tasks: await response.json(), problem: undefined }))
        .catch((problem) => ({ tasks: [], problem }))
      if (!isWanted) return
      choose({ found: { text, ...found } })
      if (live || found.problem) timer = setTimeout(search, LIVE_MS)
    }
    let timer = setTimeout(search, TYPING_MS)
    return () => {
      isWanted = false
      clearTimeout(timer)
    }
  }, [url, live, live || countOf(summary, 'completed')])
}
