// The gateway's tables. They hold secrets and caches only, because grants are in the ledger.
import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { chainNetworkName } from '../../../shared/networks.ts';
import { digestOf } from '../../platform/digest.ts';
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
  inputSchema: z.record(z.string(), z.unknown()),
  hints: z.object({ readOnlyHint: hint, destructiveHint: hint, idempotentHint: hint, openWorldHint: hint }),
});
export type ListedTool = z.output<typeof listedTool>;

export const priceView = z.object({ network: chainNetworkName, pay_to: z.string(), amount: amountText });
export type Price = z.output<typeof priceView>;

const secretsRow = z.object({ place: z.enum(['vault', 'file']), box: z.base64() });
const digestRow = z.object({ server: z.string(), digest: z.string() });
const toolsRow = z.object({ tools: storedJson(z.array(listedTool)) });
const pricesRow = z.object({ tool: z.string(), prices: storedJson(z.array(priceView)) });

export interface GatewayDatabase {
  run: (statement: string, ...values: unknown[]) => unknown;
  select<Row>(row: z.ZodType<Row>, query: string, ...values: unknown[]): Row[];
}

export type GatewayStore = ReturnType<typeof createGatewayStore>;

export function createGatewayStore(database: GatewayDatabase) {
  const { run } = database;

  return {
    secrets: (digest: string) =>
      database.select(secretsRow, 'SELECT * FROM upstream_secrets WHERE digest = ?', digest).at(0),
    putSecrets: (digest: string, { place, box }: z.output<typeof secretsRow>) =>
      run('INSERT OR REPLACE INTO upstream_secrets VALUES (?, ?, ?)', digest, place, box),
    dropSecrets: (digest: string) => run('DELETE FROM upstream_secrets WHERE digest = ?', digest),

    /** A digest changes whenever any process stores a new tool list for that server. */
    listDigests: () => database.select(digestRow, 'SELECT server, digest FROM upstream_tools'),
    /** Returns the last stored tool list, or undefined if this registration has never listed its tools. */
    tools: ({ name, seq }: Upstream) =>
      database
        .select(toolsRow, 'SELECT tools FROM upstream_tools WHERE server = ? AND seq = ?', name, seq)
        .at(0)?.tools,
    putTools({ name, seq }: Upstream, tools: ListedTool[]): void {
      const text = JSON.stringify(tools);
      const digest = digestOf(`${seq} ${text}`);
      if (this.listDigests().some((row) => row.server === name && row.digest === digest)) return;
      run('INSERT OR REPLACE INTO upstream_tools VALUES (?, ?, ?, ?)', name, seq, digest, text);
    },

    /** Returns the prices that each tool quoted when it was last called without payment. */
    prices(server: string): Map<string, Price[]> {
      const rows = database.select(pricesRow, 'SELECT * FROM upstream_prices WHERE server = ?', server);
      return new Map(rows.map(({ tool, prices }) => [tool, prices]));
    },
    putPrices: (server: string, tool: string, prices: Price[]) =>
      run('INSERT OR REPLACE INTO upstream_prices VALUES (?, ?, ?)', server, tool, JSON.stringify(prices)),

    forget(server: string): void {
      run('DELETE FROM upstream_tools WHERE server = ?', server);
      run('DELETE FROM upstream_prices WHERE server = ?', server);
    },
  };
}
