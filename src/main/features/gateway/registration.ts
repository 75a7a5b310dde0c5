// Validates a server's registration, given as fields or as another MCP client's configuration.
import { z } from 'zod';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { boundedInteger, boundedText, jsonObject } from '../../../shared/fields.ts';
import { isNumber } from '../../../shared/json.ts';
import { quoted } from '../../../shared/quoted.ts';
import { describeIssues } from '../../platform/operations/issues.ts';
import { filePath } from '../../platform/operations/paths.ts';
import { parseJson, withoutWrapping } from '../../platform/operations/text-file.ts';
import { serverName, serverNameFor } from './names.ts';
import type { Registration } from './upstreams.ts';

const MOST_CHARACTERS = 8_000;
const MOST_ITEMS = 100;

const word = z
  .string()
  .max(MOST_CHARACTERS)
  .refine((text) => !text.includes('\0'), { error: 'must not hold a NUL character' });

/** The error never repeats an invalid name, because that may be a whole "NAME=secret". */
const valuesByName = (name: RegExp, value: z.ZodString, rule: string) =>
  z
    .record(z.string(), z.unknown(), { error: 'must be a JSON object' })
    .refine((values) => Object.keys(values).length <= MOST_ITEMS, {
      error: `must have at most ${MOST_ITEMS} entries`,
    })
    .refine((values) => Object.keys(values).every((key) => name.test(key)), { error: rule })
    .pipe(
      z.record(
        z.string(),
        z
          .union([z.string(), z.custom(isNumber), z.boolean()])
          .transform(String)
          .pipe(value),
      ),
    );

export const serverInput = z.strictObject({
  name: serverName.describe('The prefix of its tools'),
  command: boundedText(4096)
    .pipe(word)
    .optional()
    .describe('The program of a stdio server. No shell reads it'),
  args: z.array(word).max(MOST_ITEMS).optional().describe("The program's arguments"),
  cwd: filePath.optional().describe('The folder that it starts in; your home folder unless given'),
  env: valuesByName(/^[A-Za-z_][\w.-]{0,127}$/, word, 'must have names of letters, digits and "_"')
    .optional()
    .describe('Its environment variables, which are kept secret'),
  url: z.string().max(4000).optional().describe('The URL of a Streamable HTTP server. Give this or command'),
  headers: valuesByName(
    /^[\w!#$%&'*+.^`|~-]{1,128}$/,
    word.trim().regex(/^[ -~]*$/, 'must be one line of ASCII'),
    'must have names such as Authorization or X-Api-Key',
  )
    .optional()
    .describe('Headers for each request to it, which are kept secret'),
  timeout_seconds: boundedInteger(1, 240).default(50).describe('How long a call may take'),
});
export type ServerInput = z.output<typeof serverInput>;

export interface Described extends Omit<Registration, 'secret_names' | 'secrets_digest'> {
  secrets: Record<string, string>;
}

export async function describeServer(input: ServerInput): Promise<Described> {
  const { name, command, args = [], cwd = null, env = {}, url, headers = {}, timeout_seconds } = input;
  if (command !== undefined && url === undefined) {
    if (Object.keys(headers).length > 0) throw invalid(`${name}: headers go with url. A program takes env.`);
    const launch = { command: command.trim(), args, cwd };
    return { name, target: launch.command, launch, secrets: env, timeout_seconds };
  }
  if (command !== undefined || url === undefined)
    throw invalid(`${name}: give exactly one of command and url.`);
  if (args.length + Object.keys(env).length > 0 || cwd !== null)
    throw invalid(`${name}: args, env and cwd go with command. A URL takes headers.`);

  const { endpointFor } = await import('../../payments/x402/endpoint.ts');
  const launch = { url: endpointFor(url, 'POST', `${name}: its URL`).url };
  return { name, target: new URL(launch.url).origin, launch, secrets: headers, timeout_seconds };
}

const entries = z.record(z.string(), jsonObject);

/** VS Code uses the key `servers`, and a README often gives the entries with no key around them. */
const configuration = z.union([
  z.object({ mcpServers: entries }).transform(({ mcpServers }) => mcpServers),
  z.object({ servers: entries }).transform(({ servers }) => servers),
  z.object({ mcp: z.object({ servers: entries }) }).transform(({ mcp }) => mcp.servers),
  entries,
]);

/** Reads the `mcpServers` JSON of Claude Desktop, Cursor, Gemini CLI or VS Code. Those marked disabled are left out. */
export function serversIn(text: string): ServerInput[] {
  const listed = configuration.safeParse(jsonIn(withoutWrapping(text.trim()))).data ?? {};
  const servers = Object.entries(listed)
    .filter(([, entry]) => entry.disabled !== true && entry.enabled !== false)
    .map(([key, entry]) => serverIn(key, entry));
  if (servers.length === 0)
    throw invalid(
      'It names no server. Give JSON such as {"mcpServers": {"NAME": {"command": "…", "args": []}}}.',
    );
  const twice = servers.find(({ name }, index) => servers.findIndex((one) => one.name === name) < index);
  if (twice) throw invalid(`Two servers would both be called ${twice.name}. Rename one.`);
  return servers;
}

/** JSON.parse quotes the text around a fault, and this text holds secrets. */
function jsonIn(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    if (!(error instanceof GovernorError) || !error.message.includes('"')) throw error;
    throw invalid('It is not valid JSON. Look for a value without its double quotes.');
  }
}

function serverIn(key: string, entry: Record<string, unknown>): ServerInput {
  const refuse = (cause: string) => invalid(`Server ${quoted(key)}: ${cause}`);
  if (entry.type === 'sse') throw refuse('the SSE transport is not supported. Give its Streamable HTTP URL.');
  if ('envFile' in entry) throw refuse('envFile is not read. Give its values in env.');

  const { command, args, cwd, env, headers } = entry;
  const fields = { command, args, cwd, env, headers, url: entry.url ?? entry.httpUrl ?? entry.serverUrl };
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== null);
  const server = serverInput.safeParse({ name: serverNameFor(key), ...Object.fromEntries(given) });
  if (!server.success) throw refuse(describeIssues(server.error));
  if (/\$\{[\w:.-]+\}/.test(JSON.stringify(server.data)))
    throw refuse('it has a ${…} placeholder, which Governor does not fill in. Write the value out.');
  return server.data;
}
