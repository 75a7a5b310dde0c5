// One running app, with the few objects that the samples name. Each is made when it is first asked for.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { z } from 'zod';
import { type Api, operations } from '../../src/main/api.ts';
import type { LocalChain } from '../../src/main/local/solana/local-chain.ts';
import type { Operation, Role } from '../../src/main/platform/operations/operation.ts';
import { freshText, ROOMY, scratchDirectory, succeeded } from '../harness.ts';
import { BUSIEST_AGENT } from '../seed.ts';
import { callerOf, launchApp, type Request } from './interfaces.ts';

export const PASSPHRASE = 'plum tractor violin';
export const SESSION = 'bench';
const FULL_PAGE = 100;

/** Loopback stand-ins for all that lies outside. */
export interface Outside {
  settings: Record<string, string>;
  /** Stands in for Devnet. */
  chainUrl: string;
  fund: LocalChain['fund'];
  facilitatorUrl: string;
  vendorUrl: string;
  vendorAddress: string;
}

export type Scene = Awaited<ReturnType<typeof openScene>>;

export function operationNamed(name: string): Operation {
  const found = operations.find((operation) => operation.name === name);
  if (!found) throw new Error(`There is no operation ${name}.`);
  return found;
}

/** The operator acts for the agent that HTTP and MCP call as, and both use one session unless told otherwise. */
export function completed({ input, roles }: Operation, role: Role, given: object): Request['input'] {
  const shape: Record<string, z.ZodType> = input.shape;
  return {
    ...(shape.session_id && !shape.session_id.safeParse(undefined).success && { session_id: SESSION }),
    ...(shape.agent_id && role === 'operator' && roles.includes('agent') && { agent_id: BUSIEST_AGENT }),
    ...given,
  };
}

export async function openScene(cleanup: AsyncDisposableStack, dataDir: string, outside: Outside) {
  const folder = scratchDirectory(cleanup);
  const send = await launchApp(cleanup, dataDir, outside.settings);
  const made = new Map<string, Promise<unknown>>();
  let count = 0;

  /** As the agent if it may, or else from a window. */
  async function ask<Name extends keyof Api>(name: Name, given: Partial<Api[Name]['input']> = {}) {
    const operation = operationNamed(name);
    const role = callerOf(operation, 'http') ?? 'operator';
    const request = { name, role, input: completed(operation, role, given) };
    const { reply } = await send[role === 'agent' ? 'http' : 'ipc'](request);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the name chose the operation
    return { ...reply, data: reply.data as Api[Name]['output'] };
  }

  async function must<Name extends keyof Api>(name: Name, given: Partial<Api[Name]['input']> = {}) {
    const reply = await ask(name, given);
    succeeded({ ...reply, message: `${name}: ${reply.message}` });
    return reply.data;
  }

  function once<Value>(key: string, make: () => Promise<Value>): Promise<Value> {
    if (!made.has(key)) made.set(key, make());
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- each key has one maker
    return made.get(key) as Promise<Value>;
  }

  const fresh = (prefix = 'x') => `${prefix}${++count}`;

  // A call that needs the journal's replay ends when the audit at start does.
  await must('get_policy', { network: 'devnet' });
  await must('set_agent', { name: BUSIEST_AGENT, governance: true });
  for (const network of ['sandbox', 'local'] as const) await must('set_policy', { network, ...ROOMY });
  await must('start_session', { session_id: SESSION, task: 'A benchmark' });
  for (let bought = 0; bought < FULL_PAGE; bought++)
    await must('purchase_service', { service_id: 'summary', text: freshText() });

  return {
    ...outside,
    send,
    ask,
    must,
    once,
    fresh,
    /** A path that nothing has yet, unless it is given content. */
    file(this: void, ending: string, content?: string): string {
      const path = join(folder, fresh() + ending);
      if (content !== undefined) writeFileSync(path, content);
      return path;
    },
  };
}
