import manifest from '../../../../package.json' with { type: 'json' };

/** What Governor calls itself over MCP, as a server and as a client. */
export const IDENTITY = { name: 'governor', version: manifest.version };
