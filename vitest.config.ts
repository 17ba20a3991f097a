import { defineConfig } from 'vitest/config'

const onHosts = { globalSetup: 'tests/rig/global-setup.ts', testTimeout: 120_000, hookTimeout: 60_000 }

export default defineConfig({
  test: {
    maxWorkers: 3,
    // Projects start in the order of their names, and the GUI's one file is the longest.
    projects: [
      { test: { name: 'gui', include: ['tests/gui/*.test.ts'], ...onHosts } },
      { test: { name: 'hosts', include: ['tests/{e2e,rig}/**/*.test.ts'], ...onHosts } },
      { test: { name: 'unit', include: ['tests/{git,model}/*.test.ts', 'pkg-js/**/*.test.ts'], testTimeout: 30_000 } },
    ],
  },
})
