// The bad agent. It has a process of its own, so that making its requests does not delay those that are timed.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { ABUSES, replySchema, type Sent } from './abuses.ts';

/** More connections at once would overflow the system's queue, which is no test of Governor. */
const OPENED_AT_ONCE = 200;

const { name, url, token, sellerUrl } = z
  .object({ name: z.string(), url: z.string(), token: z.string(), sellerUrl: z.string() })
  .parse(JSON.parse(process.argv[2] ?? ''));
const abuse = ABUSES[name];
if (!abuse) throw new Error(`There is no abuse "${name}".`);
setPriority(10);
process.on('disconnect', () => process.exit());

async function call(operation: string, input: object): Promise<unknown> {
  const sent = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(input) };
  const reply = replySchema.parse(await (await fetch(`${url}/v1/${operation}`, sent)).json());
  if (!reply.ok) throw new Error(`${operation} met ${reply.code}: ${reply.message}`);
  return reply.data;
}

const next = await abuse.prepare({ call, sellerUrl });
const agent = new Agent({ keepAlive: true });
const answers: Record<string, number> = {};
let [made, isStopped] = [0, false];

function send({ path, method = 'POST', headers, body, isUnread }: Sent): Promise<void> {
  return new Promise((resolve) => {
    const count = (answer: string) => void (answers[answer] = (answers[answer] ?? 0) + 1);
    const all = { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers };
    request(url + path, { method, agent, headers: all }, (response) => {
      count(String(response.statusCode));
      if (isUnread && response.statusCode === 200) resolve();
      else response.resume().on('close', resolve);
    })
      .on('error', () => resolve(count('cut')))
      .end(body);
  });
}

async function keepSending(): Promise<void> {
  // oxlint-disable-next-line no-unmodified-loop-condition -- a message sets it
  while (!isStopped && made < (abuse?.count ?? Infinity)) await send(next(made++));
}

const senders = [];
while (senders.length < abuse.inFlight) {
  if (senders.push(keepSending()) % OPENED_AT_ONCE === 0) await sleep(50);
}
process.send?.('started');
await once(process, 'message');
isStopped = true;
process.send?.(JSON.stringify(answers));
await once(process, 'message');
await Promise.all(senders);
process.send?.('drained');
