/** Separates a server's prefix from its tool's name. None of Governor's own operations contains it. */
export const SEPARATOR = '__';

export const isUpstreamTool = (name: string) => name.includes(SEPARATOR);
