// The calls that an operator may make only on the server itself.
import { z } from 'zod';
import { isObject } from '../../../../shared/json.ts';
import { refused, type Reply } from '../../../../shared/reply.ts';
import { serversIn } from '../../../features/gateway/registration.ts';
import { operations } from '../../../api.ts';
import { canonicalName } from '../../../platform/operations/dispatch.ts';
import { namesPath } from '../../../platform/operations/paths.ts';

const configuration = z.object({ content: z.string() });

const AT_THE_SERVER = "Run the command where the server's ledger can be opened.";
const KEYS_STAY_LOCAL = `Keys do not cross the network. ${AT_THE_SERVER}`;

const REASONS = new Map([
  ['import_wallet', KEYS_STAY_LOCAL],
  ['export_wallet', KEYS_STAY_LOCAL],
  ['write_unlock_file', KEYS_STAY_LOCAL],
  ['backup', `A backup holds the vault, which does not cross the network. ${AT_THE_SERVER}`],
]);

const hasField = (input: unknown, name: string) => isObject(input) && name in input;

function startsProgram(name: string, input: unknown): boolean {
  if (name === 'add_upstream') return hasField(input, 'command');
  const content = name === 'import_upstreams' ? configuration.safeParse(input).data?.content : undefined;
  return content !== undefined && serversIn(content).some(({ command }) => command !== undefined);
}

export function refusalForRemote(spelling: string, input: unknown): Reply<never> | null {
  const name = canonicalName(spelling);
  const reason = REASONS.get(name);
  if (reason) return refused('FORBIDDEN', reason);

  if (startsProgram(name, input))
    return refused(
      'FORBIDDEN',
      `A remote operator cannot name a program for the server to run. ${AT_THE_SERVER}`,
    );

  const operation = operations.find((one) => one.name === name);
  if (!operation) return null;
  if ('environment' in operation.input.shape && hasField(input, 'environment'))
    return refused('FORBIDDEN', 'A remote operator cannot give an environment. The server uses its own.');
  if (hasField(input, 'path') || namesPath(operation.input, input))
    return refused('FORBIDDEN', `A remote operator cannot name a path on the server. ${AT_THE_SERVER}`);
  return null;
}
