// What keeps a command in a worktree from running the user's own tree.
//
// PATH may lead into that tree, and any Python outside the worktree may have the project as an editable install. Which
// Python a command will start cannot be known, so each one corrects its own imports as it starts.

import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { readText, writeWhole } from './disk.ts'
import { runGit } from './git.ts'
import { relocate } from './relocate.ts'

/** Where a command runs, and the variables that it needs there. */
export interface Place {
  folder: string
  env: Record<string, string>
}

const SEARCH_PATHS = ['PATH', 'PYTHONPATH', 'NODE_PATH', 'VIRTUAL_ENV']

const SITECUSTOMIZE = `# Makes a project that is installed as editable import from a swarm's worktree.
import os
import sys
from importlib import machinery, util

project, worktree = os.environ["SWARM_PROJECT"], os.environ["SWARM_WORKTREE"]


def is_in(folder, path):
    return (path + os.sep).startswith(os.path.realpath(folder) + os.sep)


def moved(path):
    real = os.path.realpath(path)
    is_installed = "site-packages" in real.split(os.sep) or is_in(os.path.dirname(os.__file__), real)
    if not os.path.isabs(path) or is_installed or not is_in(project, real) or is_in(worktree, real):
        return path
    return os.path.normpath(os.path.join(worktree, os.path.relpath(real, project)))


class Finder:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def find_spec(self, name, *rest, **named):
        spec = self.inner.find_spec(name, *rest, **named)
        origin = spec and spec.has_location and moved(spec.origin)
        if not origin or origin == spec.origin:
            return spec
        return util.spec_from_file_location(name, origin) if os.path.exists(origin) else None


own = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [moved(path) for path in sys.path if os.path.abspath(path) != own]
for at, finder in enumerate(sys.meta_path):
    if "editable" in getattr(finder, "__module__", ""):
        sys.meta_path[at] = Finder(finder)
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        getattr(module, "MAPPING", {}).update({key: moved(path) for key, path in getattr(module, "MAPPING", {}).items()})
        for paths in getattr(module, "NAMESPACES", {}).values():
            paths[:] = map(moved, paths)

# The one that this file hides.
hidden = machinery.PathFinder.find_spec("sitecustomize")
if hidden and hidden.loader:
    hidden.loader.exec_module(util.module_from_spec(hidden))
`

/** Gives the folder for PYTHONPATH, unless the repository has no Python project. */
export async function preparePython(top: string, store: string) {
  const projects = ['*pyproject.toml', '*setup.py', '*setup.cfg']
  const found = await runGit(['ls-files', '--cached', '--others', '--exclude-standard', ...projects], { cwd: top })
  if (found.output.length === 0) return undefined
  const file = join(store, 'python', 'sitecustomize.py')
  if (readText(file) !== SITECUSTOMIZE) await writeWhole(file, SITECUSTOMIZE)
  return join(store, 'python')
}

/** The variables that differ from DSH's own. */
export function environmentOf(top: string, worktree: string, python: string | undefined) {
  const env: Record<string, string> = {}
  for (const name of SEARCH_PATHS) {
    const given = process.env[name] ?? ''
    const moved = given.split(delimiter).map((entry) => {
      const own = relocate(entry, top, worktree)
      return existsSync(own) ? own : entry
    })
    if (moved.join(delimiter) !== given) env[name] = moved.join(delimiter)
  }
  if (!python) return env
  const PYTHONPATH = [python, env.PYTHONPATH ?? process.env.PYTHONPATH].filter(Boolean).join(delimiter)
  return { ...env, PYTHONPATH, SWARM_PROJECT: top, SWARM_WORKTREE: worktree }
}
