import type { CliCommand } from '../../../shared/bridge.ts';

interface Access {
  url: string;
  token: string;
  cli: CliCommand;
}

const json = (value: object) => JSON.stringify(value, null, 2);
const headersFor = (token: string) => ({ Authorization: `Bearer ${token}` });

export const CLIENT_NAMES = [
  'Codex',
  'Claude Code',
  'Claude Desktop',
  'Gemini CLI',
  'Cursor',
  'VS Code',
  'HTTP',
] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];

/** Each configuration goes in the user's own settings. In a project's settings, the token could be committed. */
export const CLIENTS: Record<ClientName, { step: string; configuration: (access: Access) => string }> = {
  Codex: {
    step: 'Add this to ~/.codex/config.toml, and restart Codex.',
    configuration: ({ url, token }) =>
      `[mcp_servers.governor]\nurl = "${url}/mcp"\nhttp_headers = { Authorization = "Bearer ${token}" }`,
  },
  'Claude Code': {
    step: 'Run this in a terminal, and restart Claude Code.',
    configuration: ({ url, token }) =>
      `claude mcp add --scope user --transport http governor ${url}/mcp --header "Authorization: Bearer ${token}"`,
  },
  'Claude Desktop': {
    step: 'Merge this into claude_desktop_config.json, and restart Claude.',
    configuration({ url, token, cli: { command, args } }) {
      const env = { GOVERNOR_URL: url, GOVERNOR_TOKEN: token };
      return json({ mcpServers: { governor: { command, args: [...args, 'mcp'], env } } });
    },
  },
  'Gemini CLI': {
    step: 'Merge this into ~/.gemini/settings.json, and restart Gemini CLI.',
    configuration: ({ url, token }) =>
      json({ mcpServers: { governor: { httpUrl: `${url}/mcp`, headers: headersFor(token) } } }),
  },
  Cursor: {
    step: 'Merge this into ~/.cursor/mcp.json, and restart Cursor.',
    configuration: ({ url, token }) =>
      json({ mcpServers: { governor: { url: `${url}/mcp`, headers: headersFor(token) } } }),
  },
  'VS Code': {
    step: 'Run "MCP: Open User Configuration", and merge this into the file.',
    configuration: ({ url, token }) =>
      json({ servers: { governor: { type: 'http', url: `${url}/mcp`, headers: headersFor(token) } } }),
  },
  HTTP: {
    step: "Send any request like this, with a seller's URL at the end. A seller that you have not permitted appears under Needs you.",
    configuration: ({ url, token }) => `curl -H "Authorization: Bearer ${token}" "${url}/pay/SELLER_URL"`,
  },
};
