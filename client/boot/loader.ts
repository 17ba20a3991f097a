import { useEffect, useState } from 'react'
import { MANIFEST, type Manifest } from '../../pkg-js/web/protocol.ts'
import { describe, request, urlOf } from '../request.ts'

export type Views = typeof import('../views.ts')

export const fetchManifest = async (): Promise<Manifest> => (await request(urlOf(MANIFEST))).json()

let loading: Promise<Views> | undefined
let loaded: Views | undefined
let failures = 0

async function load() {
  const manifest = await fetchManifest()
  // A browser remembers that an import failed, so each new try needs an address of its own.
  const script = import(urlOf(manifest.views, failures > 0 ? [['try', `${failures}`]] : []))
  const [module, wasm] = await Promise.all([script, request(urlOf(manifest.wasm))])
  const views: Views = module.default(require)
  await views.start(manifest.base, wasm)
  loaded = views
  return views
}

/** The heavy half with its wasm, loaded once for the page. */
export function useViews() {
  const [state, setState] = useState<{ views?: Views; problem?: string }>({ views: loaded })
  useEffect(() => {
    if (state.views || state.problem) return
    loading ??= load()
    loading.then(
      (views) => setState({ views }),
      (error) => {
        loading = undefined
        failures += 1
        setState({ problem: describe(error) })
      },
    )
  }, [state])
  return { ...state, retry: () => setState({}) }
}
