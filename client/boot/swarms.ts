import { useEffect, useState } from 'react'
import type { Listed } from '../../pkg-js/web/protocol.ts'
import { describe, request, urlOf } from '../request.ts'

interface Answer {
  session: string
  text?: string
  problem?: string
}

/** A session's teams and runs. With `everyMs` it asks again while the page is visible. */
export function useSwarms(base: string, session: string, everyMs?: number): { swarms?: Listed[]; problem?: string } {
  const [answer, setAnswer] = useState<Answer & { swarms?: Listed[] }>({ session })
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined
    let isWanted = true
    const ask = async () => {
      try {
        const text = await (await request(urlOf(`${base}list`, [['session', session]]))).text()
        const next = { session, text, swarms: JSON.parse(text) }
        if (isWanted) setAnswer((old) => (old.session === session && old.text === text && !old.problem ? old : next))
      } catch (error) {
        if (isWanted) setAnswer((old) => ({ ...(old.session === session && old), session, problem: describe(error) }))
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
  }, [base, session, everyMs])
  return answer.session === session ? answer : {}
}
