// The gateway's tables. They hold secrets (see secrets.ts) and caches only, because grants are in the ledger.
import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { chainNetworkName } from '../../../shared/networks.ts';
import { digestOf } from '../../platform/digest.ts';
import type { FeatureDatabase } from '../../platform/storage/feature-database.ts';
import { storedJson } from '../../platform/storage/stored-json.ts';
import type { Upstream } from './upstreams.ts';

export const GATEWAY_TABLES = `
  CREATE TABLE upstream_secrets (
    digest TEXT PRIMARY KEY,
    place TEXT NOT NULL,
    box TEXT NOT NULL
  ) STRICT;
  CREATE TABLE upstream_tools (
    server TEXT PRIMARY KEY,
    seq INTEGER NOT NULL,
    digest TEXT NOT NULL,
    tools TEXT NOT NULL
  ) STRICT;
  CREATE TABLE upstream_prices (
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    prices TEXT NOT NULL,
    PRIMARY KEY (server, tool)
  ) STRICT;`;

const hint = z.boolean().optional();

export const listedTool = z.object({
  name: z.string(),
  description: z.string(),
  inputSchema: jsonObject,
  hints: z.object({ readOnlyHint: hint, destructiveHint: hint, idempotentHint: hint, openWorldHint: hint }),
});
export type ListedTool = z.output<typeof listedTool>;

export const priceView = z.object({ network: chainNetworkName, pay_to: z.string(), amount: amountText });
export type Price = z.output<typeof priceView>;

const storedTools = storedJson(z.array(listedTool));
const storedPrices = storedJson(z.array(priceView));

interface Tables {
  upstream_tools: { server: string; seq: number; digest: string; tools: string };
  upstream_prices: { server: string; tool: string; prices: string };
}

export function createGatewayStore(database: FeatureDatabase) {
  const db = database.tables<Tables>();
  const digests = db.selectFrom('upstream_tools').select(['server', 'digest']);

  return {
    /** A digest changes whenever any process stores a new tool list for that server. */
    listDigests: () => digests.execute(),
    /** Returns the last stored tool list, or undefined if this registration has never listed its tools. */
    async tools({ name: server, seq }: Upstream) {
      const query = db
        .selectFrom('upstream_tools')
        .select('tools')
        .where((row) => row.and({ server, seq }));
      return storedTools.optional().parse((await query.executeTakeFirst())?.tools);
    },
    async putTools({ name: server, seq }: Upstream, listed: ListedTool[]): Promise<void> {
      const tools = JSON.stringify(listed);
      const row = { server, seq, tools, digest: digestOf(`${seq} ${tools}`) };
      if ((await digests.where('server', '=', server).executeTakeFirst())?.digest === row.digest) return;
      await db
        .insertInto('upstream_tools')
        .values(row)
        .onConflict((key) => key.column('server').doUpdateSet(row))
        .execute();
    },

    /** Returns the prices that each tool quoted when it was last called without payment. */
    async prices(server: string): Promise<Map<string, Price[]>> {
      const rows = await db.selectFrom('upstream_prices').selectAll().where('server', '=', server).execute();
      return new Map(rows.map(({ tool, prices }) => [tool, storedPrices.parse(prices)]));
    },
    async putPrices(server: string, tool: string, prices: Price[]): Promise<void> {
      const row = { server, tool, prices: JSON.stringify(prices) };
      await db
        .insertInto('upstream_prices')
        .values(row)
        .onConflict((key) => key.columns(['server', 'tool']).doUpdateSet(row))
        .execute();
    },

    forget: (server: string) =>
      Promise.all(
        (['upstream_tools', 'upstream_prices'] as const).map((table) =>
          db.deleteFrom(table).where('server', '=', server).execute(),
        ),
      ),
  };
}
