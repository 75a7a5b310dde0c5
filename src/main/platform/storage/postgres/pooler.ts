// Locks, settings and prepared statements last as long as a session, so a pooler must not share one among clients.
import { Client, type ClientConfig } from 'pg';
import { badSetting } from '../../../../shared/errors.ts';
import { waitAtMost } from '../../timing/waiting.ts';

const ROUNDS = 4;
/** A pooler that shares sessions serves a second client at once. A longer wait means a full pooler in session mode. */
const SECOND_CLIENT_MS = 2_000;

async function sessionOf(client: Client): Promise<number | undefined> {
  return (await client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid')).rows[0]?.pid;
}

/**
 * No pooler reports its mode. One that shares sessions moves `client` to another session, or gives `own` to a
 * second client.
 */
async function sharesSessions(client: Client, own: number | undefined, config: ClientConfig) {
  const second = new Client(config).on('error', () => {});
  const connected = second.connect();
  const sessionOfSecond = () => connected.then(() => sessionOf(second)).catch(() => undefined);
  try {
    for (let round = 0; round < ROUNDS; round++) {
      const other = await waitAtMost(SECOND_CLIENT_MS, sessionOfSecond());
      if (other === own || (await sessionOf(client)) !== own || (await sessionOf(client)) !== own)
        return true;
      if (other === undefined) break;
    }
    return false;
  } finally {
    second.connection.stream.destroy();
  }
}

/** Call this on a new connection, before anything is set on it. */
export async function assertOwnSession(client: Client, config: ClientConfig, place: string): Promise<void> {
  const own = await sessionOf(client).catch((error: Error) => {
    if (!/Query read timeout|query_wait_timeout/.test(error.message)) throw error;
    throw new Error('it took the connection and gave it no session, as a pooler does when its pool is full');
  });
  // A pooler invents the process id that it sends on connecting, so a match means a direct connection.
  const isDirect = 'processID' in client && client.processID === own;
  if (isDirect || !(await sharesSessions(client, own, config))) return;
  throw badSetting(
    `The database at ${place} is behind a pooler in transaction or statement mode, where Governor's locks do not hold. Use session mode, or the server's own address.`,
  );
}
