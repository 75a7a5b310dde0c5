// The real app on one data directory, and the four ways to call it. Each gives the reply and how long it took.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { _electron, type ElectronApplication, type Page } from '@playwright/test';
import { Client } from 'undici';
import { z } from 'zod';
import { headersFor } from '../../src/client/calls.ts';
import type { Operation, Role } from '../../src/main/platform/operations/operation.ts';
import { findOwner } from '../../src/main/shells/server/owner-file.ts';
import type { Bridge } from '../../src/shared/bridge.ts';
import { argumentsFor, GOVERNOR } from '../app/launch.ts';
import { tokenPath } from '../seed.ts';

export const INTERFACES = ['ipc', 'http', 'mcp', 'cli'] as const;
export type Interface = (typeof INTERFACES)[number];

const CLI = join(GOVERNOR, 'bin/governor.js');

const replySchema = z.object({
  ok: z.boolean(),
  code: z.string(),
  message: z.string().optional(),
  data: z.unknown(),
  cache_ref: z.string().optional(),
});

export interface Request {
  name: string;
  role: Role;
  input: Record<string, unknown>;
  /** The operator's. The window has been unlocked, and needs none. */
  passphrase?: string;
}

type Send = (request: Request) => Promise<{ reply: z.output<typeof replySchema>; ms: number }>;

/** Who calls an operation through an interface. Undefined if it is not offered there. */
export function callerOf({ roles, forHost }: Operation, via: Interface): Role | undefined {
  if (via === 'mcp') return roles.includes('agent') && !forHost ? 'agent' : undefined;
  if (via === 'http' && roles.includes('agent')) return 'agent';
  return roles.find((role) => role !== 'agent');
}

const timed =
  (send: (request: Request) => Promise<unknown>): Send =>
  async (request) => {
    const began = performance.now();
    const reply = await send(request);
    return { ms: performance.now() - began, reply: replySchema.parse(reply) };
  };

/** Timed inside the page. A window cannot name a file, so the system's dialog is answered for the user. */
function overIpc(app: ElectronApplication, pages: { room: Page; vendor: Page }): Send {
  return async ({ name, role, input: { path, ...input } }) => {
    if (typeof path === 'string') {
      await app.evaluate(({ dialog }, filePath) => {
        dialog.showSaveDialog = async () => ({ canceled: false, filePath });
      }, path);
    }
    const { reply, ms } = await (role === 'vendor' ? pages.vendor : pages.room).evaluate(
      async (asked) => {
        // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the preload puts it there
        const bridge = Reflect.get(globalThis, 'governor') as Bridge;
        const began = performance.now();
        const reply = await (asked.hasFile
          ? bridge.saveAs(asked.name, asked.input, 'file')
          : bridge.call(asked.name, asked.input));
        return { ms: performance.now() - began, reply: JSON.stringify(reply) };
      },
      { name, input, hasFile: path !== undefined },
    );
    return { ms, reply: replySchema.parse(JSON.parse(reply)) };
  };
}

function overCli(dataDir: string, env: Record<string, string>): Send {
  return timed(({ name, input, passphrase }) => {
    const words = ['--data-dir', dataDir, '--json', '--passphrase-stdin', 'op', name, JSON.stringify(input)];
    return new Promise((resolve, reject) => {
      const options = { cwd: dataDir, env, maxBuffer: Infinity };
      const child = execFile(process.execPath, [CLI, ...words], options, (error, stdout) =>
        stdout ? resolve(JSON.parse(stdout)) : reject(error ?? new Error(`${name} printed nothing.`)),
      );
      child.stdin?.on('error', () => {}).end(`${passphrase ?? ''}\n`);
    });
  });
}

/** `settings` are the only ones of Governor's and Google's that the app and the CLI see. */
export async function launchApp(
  cleanup: AsyncDisposableStack,
  dataDir: string,
  settings: Record<string, string>,
): Promise<Record<Interface, Send>> {
  const inherited = Object.entries(process.env).flatMap(([name, value = '']) =>
    /^(GOVERNOR|GEMINI|GOOGLE)_/.test(name) ? [] : [[name, value] as const],
  );
  const env = { ...Object.fromEntries(inherited), DBUS_SESSION_BUS_ADDRESS: 'disabled:', ...settings };
  const args = argumentsFor(GOVERNOR, dataDir);
  const app = cleanup.adopt(await _electron.launch({ args, env, cwd: dataDir }), (it) => it.close());
  const room = await app.firstWindow();
  const opening = app.waitForEvent('window', { timeout: 120_000 });
  await room.getByRole('button', { name: 'Vendor console' }).click({ timeout: 120_000 });
  const vendor = await opening;
  await vendor.getByRole('heading', { name: 'Vendor console' }).waitFor();

  const owner = findOwner(dataDir);
  if (!owner) throw new Error(`The app did not take ${dataDir}.`);
  const url = `http://127.0.0.1:${owner.port}`;
  const tokens = { ...owner.tokens, agent: readFileSync(tokenPath(dataDir), 'utf8') };
  const http = cleanup.adopt(new Client(url, { headersTimeout: 0 }), (it) => it.close());
  const mcp = cleanup.adopt(new McpClient({ name: 'bench', version: '1' }), (it) => it.close());
  const requestInit = { headers: { authorization: `Bearer ${tokens.agent}` } };
  await mcp.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));

  return {
    ipc: overIpc(app, { room, vendor }),
    cli: overCli(dataDir, env),
    http: timed(async ({ name, role, input, passphrase }) => {
      const headers = { authorization: `Bearer ${tokens[role]}`, ...headersFor(passphrase) };
      const request = { method: 'POST', path: `/v1/${name}`, headers, body: JSON.stringify(input) };
      return (await http.request(request)).body.json();
    }),
    mcp: timed(
      async ({ name, input }) =>
        (await mcp.callTool({ name, arguments: input }, { timeout: 600_000 })).structuredContent,
    ),
  };
}
