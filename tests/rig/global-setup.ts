import { tarball } from './build.ts'
import { scratch } from './paths.ts'

/** Both leave their result in the environment, which vitest's workers inherit. */
export default function setup() {
  tarball()
  scratch()
}
