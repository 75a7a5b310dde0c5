export interface ToolAddress {
  server: string;
  tool: string;
}

/** A paid tool is an approved service, and this is its URL. */
export const toolUrl = ({ server, tool }: ToolAddress) => `mcp://${server}/${encodeURIComponent(tool)}`;

/** Null for an HTTP seller. */
export function toolAt(url = ''): ToolAddress | null {
  const [, server, tool] = /^mcp:\/\/(\w+)\/(.+)$/.exec(url) ?? [];
  return server && tool ? { server, tool: decodeURIComponent(tool) } : null;
}
