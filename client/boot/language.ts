import type { Context } from '../dsh.ts'
import { request, urlOf } from '../request.ts'
import { NAMESPACE } from './slot.tsx'

/** The host words questions and replies in the language of the page that the user was at last. A restart forgets it. */
export function tellLanguage(ctx: Context, base: string) {
  const language = () => ctx.locale.bind(NAMESPACE)('language')
  let told: string | undefined
  const tell = () => {
    told = language()
    request(urlOf(`${base}language`), { language: told }).catch(() => 'The next focus tells it again.')
  }
  tell()
  const stopListening = ctx.locale.subscribe(() => told === language() || tell())
  window.addEventListener('focus', tell)
  return () => {
    stopListening()
    window.removeEventListener('focus', tell)
  }
}
