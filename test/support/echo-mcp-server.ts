// An MCP server that never parses a number: its tool answers with the very text of its arguments. Run as a program,
// it speaks on stdio.
import { createInterface } from 'node:readline';

const inputSchema = { type: 'object', properties: { id: { type: 'integer' }, rate: { type: 'number' } } };

/** Null for a notification. The arguments must hold no object. */
export function answerTo(line: string): string | null {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return null;
  const given = /"arguments":(\{[^}]*\})/.exec(line)?.[1];
  const results = {
    initialize: JSON.stringify({
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'echo', version: '1' },
    }),
    'tools/list': JSON.stringify({ tools: [{ name: 'back', inputSchema }] }),
    // The priority is 0.8, as C prints it. The SDK refuses a result in which it is not a float.
    'tools/call': `{"content":[{"type":"text","text":${JSON.stringify(given)},"annotations":{"priority":0.80000000000000004}}],"structuredContent":${given}}`,
  };
  const outcome =
    method in results ? `"result":${results[method]}` : '"error":{"code":-32601,"message":"Unknown"}';
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`;
}

if (import.meta.main) {
  for await (const line of createInterface({ input: process.stdin })) {
    const answer = answerTo(line);
    if (answer) console.log(answer);
  }
}
