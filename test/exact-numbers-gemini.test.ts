import { join } from 'node:path';
import { expect, test } from 'vitest';
import { offer } from './support/gateway.ts';
import { openWithGemini } from './support/gemini-governor.ts';
import type { Call } from './support/gemini-stand-in.ts';

test("long numbers pass to and from Gemini as text, since its API's own numbers are floats", async () => {
  const { gemini, governor, run } = await openWithGemini();
  const args = [join(import.meta.dirname, 'support/echo-mcp-server.ts')];
  await offer(governor, { name: 'echo', command: process.execPath, args }, 'gemini');
  const call: Call = ['echo__back', { id: '18446744073709551615', rate: '1.000000000000000001' }];
  gemini.script({ calls: [call] }, { text: 'Done.' });
  expect((await run()).data.status).toBe('COMPLETED');
  const [{ functionResponse }] = gemini.requests.at(-1)!.body.contents.at(-1).parts;
  expect(functionResponse.response.output).toContain(
    '"structuredContent":{"id":18446744073709551615,"rate":1.000000000000000001}',
  );
});
