import { expect, inject, onTestFinished } from 'vitest';
import { type GovernorOptions, openGovernor } from '../../src/main/governor.ts';
import { readSettings } from '../../src/main/platform/settings/settings.ts';
import { newDatabase, setDatabaseClock } from './postgres.ts';
import { scratchDirectory } from './scratch.ts';

export const PASSPHRASE = 'plum tractor violin';

/** Caps that no test reaches by accident. */
export const ROOMY = Object.fromEntries(
  ['per_call', 'session', 'minute', 'agent_daily', 'payee_daily', 'wallet_daily'].map((name) => [
    `${name}_cap`,
    '1000000000000',
  ]),
);

/** The real time, plus whatever a test has skipped. */
export function skippingClock() {
  let skippedMs = 0;
  const now = () => Date.now() + skippedMs;
  function skip(ms: number): void {
    skippedMs += ms;
    for (const [url, clock] of databaseClocks) if (clock === now) setDatabaseClock(url, skippedMs);
  }
  return { now, skip };
}

const databases = new Map<string, string>();
/** A ledger on PostgreSQL goes by the server's clock, so that is the one that must skip. */
const databaseClocks = new Map<string, unknown>();

function databaseFor(dataDir: string): Record<string, string> {
  if (!inject('isOnPostgres')) return {};
  const url = databases.get(dataDir) ?? newDatabase(inject('postgresUrl'));
  databases.set(dataDir, url);
  return { GOVERNOR_DATABASE_URL: url };
}

/** The whole core on a scratch data directory, closed when the test ends. It does no upkeep unless `isDaemon`. */
export async function openTestGovernor({
  dataDir = scratchDirectory(),
  env = {},
  ...options
}: Partial<GovernorOptions> & { dataDir?: string; env?: Record<string, string> } = {}) {
  const logged: string[] = [];
  const isGivenStore = 'GOVERNOR_DATABASE_URL' in env;
  const settings = readSettings(
    { dataDir, port: 0 },
    isGivenStore ? env : { ...databaseFor(dataDir), ...env },
  );
  if (settings.databaseUrl && !isGivenStore) databaseClocks.set(settings.databaseUrl, options.now);
  const governor = await openGovernor(settings, {
    isDaemon: false,
    scryptCost: 1024,
    log: (message) => logged.push(message),
    ...options,
  });
  onTestFinished(() => governor.close());

  /** Calls as the operator, and gives the reply whatever it is. */
  const ask = (name: string, input = {}, call = {}): Promise<any> =>
    governor.dispatch(name, input, { caller: { role: 'operator' }, ...call });

  /** The same, for a call that must succeed. Gives its data. */
  async function must(name: string, input = {}, call = {}) {
    const reply = await ask(name, input, call);
    expect(reply, `${name}: ${reply.message}`).toMatchObject({ ok: true });
    return reply.data;
  }

  /** Calls as an agent that exists. */
  function as(agentId: string, token?: string) {
    const call = { caller: { role: 'agent', agentId, ...(token && { token: () => token }) } };
    return {
      ask: (name: string, input = {}) => ask(name, input, call),
      session: async (request = {}) => {
        const { session_id } = await must('start_session', { task: 'A test', ...request }, call);
        const inSession = (name: string, input = {}) => ask(name, { session_id, ...input }, call);
        const buy = (service_id: string, text = 'Some text.', more = {}) =>
          inSession('purchase_service', { service_id, text, ...more });
        return {
          id: session_id as string,
          ask: inSession,
          buy,
          budget: async () => (await inSession('get_budget')).budget,
        };
      },
    };
  }

  async function addAgent(name = 'buyer', grant = {}, call = {}) {
    const { token } = await must('add_agent', { name, ...grant }, call);
    return { name, token: token as string, ...as(name, token) };
  }

  return { ...governor, logged, ask, must, as, addAgent };
}
