import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { name: 'unit', include: ['tests/model/*.test.ts', 'pkg-js/**/*.test.ts'] } },
      {
        test: {
          name: 'hosts',
          include: ['tests/{e2e,gui,rig}/**/*.test.ts'],
          globalSetup: 'tests/rig/global-setup.ts',
          testTimeout: 120_000,
          hookTimeout: 60_000,
        },
      },
    ],
  },
})
