// The heavy half of the client, which boot/loader.ts fetches when a card first needs it.

import init, { onPanic } from '../generated/core.js'
import { connect, crash } from './store.ts'
import answers from './style/answers.css'
import card from './style/card.css'
import flow from './style/flow.css'
import full from './style/full.css'
import { addStyle } from './style/index.ts'
import lanes from './style/lanes.css'
import rows from './style/rows.css'
import settings from './style/settings.css'
import stop from './style/stop.css'

export { RunCard } from './card/card.tsx'
export { FlowTab } from './flow/tab.tsx'
export { SettingsForm } from './settings/form.tsx'

export async function start(base: string, wasm: Response) {
  await init({ module_or_path: wasm })
  onPanic(crash)
  connect(base)
  addStyle(card + rows + answers + stop + full + flow + lanes + settings)
}
