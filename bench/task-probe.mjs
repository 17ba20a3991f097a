// A plugin that says when DSH has started and hands its lead the task.

export function apply(ctx) {
  const stop = ctx.on('agent/inbox/inserted', () => {
    console.error(`The task arrived at ${performance.timeOrigin + performance.now()}`)
    stop()
  })
}
