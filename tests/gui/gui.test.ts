import { afterAll, afterEach, beforeAll, describe, expect } from 'vitest'
import { hosts } from '../rig/index.ts'
import { cardTests } from './card.ts'
import { channelTests } from './channel.ts'
import { controlTests } from './controls.ts'
import { Gui } from './gui.ts'
import { recoveryTests } from './recovery.ts'
import { settingsTests } from './settings.ts'

describe.each(hosts)('the GUI of DSH $version', (host) => {
  const gui = new Gui(host)
  beforeAll(() => gui.open())
  afterAll(() => gui.close())
  afterEach(async () => {
    await gui.tidy()
    expect(gui.errors.splice(0)).toEqual([])
  })

  for (const tests of [cardTests, controlTests, channelTests, recoveryTests, settingsTests]) tests(gui)
})
