import { afterAll, afterEach, beforeAll, describe, expect } from 'vitest'
import { hosts } from '../rig/index.ts'
import { cardTests } from './card.ts'
import { channelTests } from './channel.ts'
import { controlTests } from './controls.ts'
import { editTests } from './edits.ts'
import { flowTests } from './flow.ts'
import { Gui } from './gui.ts'
import { jobTests } from './jobs.ts'
import { readingTests } from './reading.ts'
import { recoveryTests } from './recovery.ts'
import { settingsTests } from './settings.ts'
import { stopTests } from './stops.ts'
import { talkTests } from './talk.ts'

describe.each(hosts)('the GUI of DSH $version', (host) => {
  const gui = new Gui(host)
  beforeAll(() => gui.open())
  afterAll(() => gui.close())
  afterEach(async ({ task }) => {
    const page = gui.pages().at(-1)
    if (page && task.result?.state === 'fail')
      await gui.shoot(page, `failed-${task.name.slice(0, 20).replace(/\W+/g, '-')}`)
    await gui.tidy()
    expect(gui.errors.splice(0)).toEqual([])
  })

  for (const tests of [
    cardTests,
    jobTests,
    editTests,
    controlTests,
    stopTests,
    readingTests,
    channelTests,
    recoveryTests,
    flowTests,
    talkTests,
    settingsTests,
  ])
    tests(gui)
})
