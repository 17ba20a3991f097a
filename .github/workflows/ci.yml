name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    name: Every check, on Linux
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # One test installs the plugin from this repository by a git URL.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: ./build.sh test
      - uses: actions/upload-artifact@v4
        with:
          name: tarball
          path: target/dsh-swarm-wasm-*.tgz
          if-no-files-found: error

  systems:
    name: The main job, on ${{ matrix.os }}
    needs: linux
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    env:
      SWARM_HOST: "0.2"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: tarball
          path: target
      - run: npm install --global pnpm@10
      - run: npm ci --ignore-scripts
      - run: ./build.sh hosts "$SWARM_HOST"
      - run: SWARM_TARBALL=$(echo target/*.tgz) npx vitest run tests/e2e/releases.test.ts

  release:
    name: Attach the tarball to a release
    if: github.ref_type == 'tag'
    needs: systems
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tarball
      - run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" ./*.tgz --clobber
