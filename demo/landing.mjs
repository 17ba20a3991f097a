// A DSH plugin for the demo. DSH has no address for a session, so this selects the demo's on the first visit, and
// says when that visit happens.

export const inject = ['webServer']

export function apply(ctx) {
  const selection = JSON.stringify(JSON.stringify({ sessionId: process.env.SWARM_DEMO_SESSION }))
  const script = `<script>if (localStorage.demo !== ${selection})
    localStorage.demo = localStorage['dsh.sessions.current'] = ${selection}</script>`
  ctx.effect(() =>
    ctx.webServer.tapIndex((html) => {
      console.log('swarm-demo: visited')
      return html.replace('</head>', `${script}</head>`)
    }),
  )
}
