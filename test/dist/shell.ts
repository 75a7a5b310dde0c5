// Runs programs as a user who has installed Governor would: outside the checkout, and without its Node.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect } from '@playwright/test';

export const onWindows = process.platform === 'win32';

const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(npm_|GOVERNOR_|FORCE_COLOR$|INIT_CWD$|PATH$)/i.test(name),
);
const folders = process.env.PATH!.split(delimiter).filter((folder) => !folder.includes('node_modules'));
const SYSTEM_ENVIRONMENT = { ...Object.fromEntries(inherited), PATH: folders.join(delimiter) };

export type Shell = ReturnType<typeof shellIn>;
type Variables = Record<string, string>;

/** `wrap` can put a command line behind another, as to change the user. */
export function shellIn(cwd: string, base: Variables = {}, wrap = (line: string[], _env: Variables) => line) {
  function prepare(line: string[], more: Variables = {}) {
    const env = { ...base, ...more };
    const [command, ...args] = wrap(line, env);
    return { command: command!, args, cwd, env: { ...SYSTEM_ENVIRONMENT, ...env } };
  }

  function start(line: string[], more?: Variables) {
    const { command, args, env } = prepare(line, more);
    // Only cmd.exe runs a .cmd file.
    const child =
      onWindows && !command.endsWith('.exe')
        ? spawn([command, ...args].map((word) => (word === 'npm' ? word : `"${word}"`)).join(' '), {
            cwd,
            env,
            shell: true,
          })
        : spawn(command, args, { cwd, env });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const)
      child[name].on('data', (chunk) => (output[name] += chunk));
    const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
    return {
      child,
      output,
      ended,
      async printed(stream: 'stdout' | 'stderr', pattern: RegExp) {
        await expect.poll(() => output[stream]).toMatch(pattern);
        return pattern.exec(output[stream])![1]!;
      },
    };
  }

  async function run(line: string[], more?: Variables) {
    const result = await start(line, more).ended;
    expect(result.code, `${line.join(' ')}\n${result.stdout}\n${result.stderr}`).toBe(0);
    return result;
  }

  return {
    start,
    run,
    /** Runs a Governor command, which must print nothing but its result. */
    async json(...line: string[]) {
      const { stdout, stderr } = await run([...line, '--json']);
      expect(stderr).toBe('');
      return JSON.parse(stdout);
    },
    /** Buys through the MCP server that this command line starts. */
    async buyOverMcp(line: string[], env: Variables) {
      const client = new Client({ name: 'test', version: '1' });
      await client.connect(new StdioClientTransport(prepare(line, env)));
      try {
        await client.callTool({ name: 'start_session', arguments: { task: 'Buy', network: 'local' } });
        const purchase = { service_id: 'vendor-summary', text: 'One. Two. Three. Four.' };
        return (await client.callTool({ name: 'purchase_service', arguments: purchase })).structuredContent;
      } finally {
        await client.close();
      }
    },
  };
}
