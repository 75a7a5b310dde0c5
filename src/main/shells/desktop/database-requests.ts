// Where this desktop's own ledger is kept: in its data directory, or in a team's database.
import { z } from 'zod';
import type { DatabaseRequest, DatabaseRequests, HandlersOf } from '../../../shared/bridge.ts';
import { GovernorError } from '../../../shared/errors.ts';
import type { Reply } from '../../../shared/reply.ts';
import { databaseUrlFile, databaseUrlOf } from '../../platform/settings/database-url.ts';
import type { Core } from '../core.ts';

const requestSchema = z.object({ url: z.string().max(100_000), bringLedger: z.boolean() });

export function databaseRequests({ settings, reopen, asReply }: Core): HandlersOf<DatabaseRequests> {
  const file = databaseUrlFile(settings.dataDir);

  function assertOursToChange(): void {
    if (settings.databaseUrl === null) return;
    throw new GovernorError(
      'INVALID_SETTINGS',
      'GOVERNOR_DATABASE_URL chooses the database. Change it, and restart.',
    );
  }

  async function choose({ url: typed, bringLedger }: DatabaseRequest): Promise<Reply> {
    assertOursToChange();
    const url = typed.trim();
    const { assertHoldsLedger, migrate } = await import('../../features/team/migrate.ts');
    // The URL is tried before the core is closed, so that a mistyped one stops no agent.
    if (!bringLedger) await assertHoldsLedger(url);
    return reopen(async () => {
      if (bringLedger) await migrate(settings.dataDir, url);
      file.write(url);
    });
  }

  async function leave(): Promise<Reply> {
    assertOursToChange();
    const { assertNotMoved } = await import('../../features/team/migrate.ts');
    assertNotMoved(settings.dataDir);
    return reopen(() => file.remove());
  }

  return {
    async getDatabase() {
      const url = databaseUrlOf(settings);
      if (url === null) return null;
      const { placeOf } = await import('../../platform/storage/postgres/server.ts');
      return { place: placeOf(url), isFromEnvironment: settings.databaseUrl !== null };
    },
    chooseDatabase: (given) => choose(requestSchema.parse(given)).catch(asReply),
    leaveDatabase: () => leave().catch(asReply),
  };
}
