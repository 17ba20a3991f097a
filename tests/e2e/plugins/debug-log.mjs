// Prints what plugins log at any level, as a user's debug logging does.
export function apply(ctx) {
  ctx.logger.exporter({ levels: { default: 3 }, export: ({ args }) => console.error(args.join(' ')) })
}
