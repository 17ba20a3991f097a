import { useEffect, useState } from 'react'
import { describe, request } from '../request.ts'

interface Answer<T> {
  value?: T
  /** Why the value may be out of date. */
  problem?: string
}

/** The JSON at a URL. With `everyMs` it asks again while the page is visible, until the answer is `null`. */
export function usePolled<T>(url: string, everyMs?: number): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T> & { url: string; text?: string }>({ url })
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined
    let isWanted = true
    const ask = async () => {
      try {
        const text = await (await request(url)).text()
        const next = { url, text, value: JSON.parse(text) }
        if (isWanted) setAnswer((old) => (old.url === url && old.text === text && !old.problem ? old : next))
        if (next.value === null) return
      } catch (error) {
        if (isWanted) setAnswer((old) => ({ ...(old.url === url && old), url, problem: describe(error) }))
      }
      later()
    }
    const later = () => {
      if (isWanted && everyMs) timer = setTimeout(() => (document.hidden ? later() : ask()), everyMs)
    }
    void ask()
    return () => {
      isWanted = false
      clearTimeout(timer)
    }
  }, [url, everyMs])
  return answer.url === url ? answer : {}
}
