// The 0.2.1 wheel ships this package where its own GUI cannot resolve it.
const PICKER = '@deepseek-ai/dsh-host-directory-picker'
const SHIPPED = `file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${PICKER}-browse/node_modules/${PICKER}/lib/index.js`

require('node:module').registerHooks({
  resolve: (specifier, context, next) =>
    specifier === PICKER ? { url: SHIPPED, shortCircuit: true } : next(specifier, context),
})
