import { z } from 'zod';
import { isPublic, type Network, networkName, NETWORKS } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import { GROUPINGS } from '../../../shared/statement.ts';
import { walletAccount } from '../../core/ledger/keys.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { LongJobs, ReportProgress } from '../../platform/operations/long-jobs.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { periodFields, readPeriod } from '../statements/period.ts';
import { formatField, rowsField, summaryOf, summaryView, writeStatement } from '../statements/requests.ts';
import type { Drawn } from '../statements/statement.ts';
import type { Chains } from '../wallets/chains.ts';
import type { RefundWatch } from '../wallets/refund-watch.ts';
import { reportPath, type Reports } from './report-files.ts';

interface Parts {
  ledger: Ledger;
  chains: Chains;
  refunds: RefundWatch;
  reports: Reports;
  longJobs: LongJobs;
  dataDir: string;
}

const operation = operationNeeding<Parts>();

const request = z.strictObject({
  network: networkName.optional().describe('Otherwise the most real one that has been used'),
  ...periodFields,
  by: z.enum(GROUPINGS.buyer).optional().describe('Only these totals'),
});

/** Play, test and real money never share a statement. */
async function mostRealNetwork(ledger: Ledger): Promise<Network> {
  const used = (await ledger.accountStates(NETWORKS.map(walletAccount))).findLast(
    ({ totals }) => totals.authorizations > 0,
  );
  return used?.account.network ?? (await ledger.readyNetworks()).findLast(isPublic) ?? 'sandbox';
}

/** The ledger stays as it was for as long as `work` takes. */
async function withStatement<Result>(
  asked: z.output<typeof request>,
  { ledger, chains, refunds }: Parts,
  reportProgress: ReportProgress,
  work: (draw: () => Promise<Drawn>) => Promise<Result>,
): Promise<Result> {
  const [{ buyerSource }, { drawUp }] = await Promise.all([
    import('./statement-source.ts'),
    import('../statements/statement.ts'),
  ]);
  const network = asked.network ?? (await mostRealNetwork(ledger));
  const now = await ledger.now();
  const period = await readPeriod(asked, (await ledger.policy(network)).time_zone, now);
  await refunds.check(network);
  await using source = await buyerSource(ledger, chains, network);
  return await work(() => drawUp(source, period, { now, by: asked.by, reportProgress }));
}

export const statementOperations = [
  operation({
    name: 'get_statement',
    description:
      "Gives a period's statement: each wallet from its opening to its closing balance, checked against the chain, with totals by agent, tag, seller and model. The time zone is the policy's unless one is given.",
    roles: ['operator'],
    effect: 'read',
    input: request.extend({ rows: rowsField }),
    output: summaryView,
    run: (input, parts, call) =>
      parts.longJobs.run('get_statement', call, (reportProgress) =>
        withStatement(input, parts, reportProgress, async (draw) =>
          ok(await summaryOf(await draw(), input.rows)),
        ),
      ),
  }),

  operation({
    name: 'export_statement',
    description: "Writes a period's statement to a file, with its rows.",
    roles: ['operator'],
    effect: 'read',
    input: request.extend({ format: formatField, path: reportPath }),
    output: z.object({ path: z.string() }),
    async run(input, parts, call) {
      const { dataDir, reports, longJobs } = parts;
      const path = input.path ?? reports.defaultPath(`last.statement.${input.format}`);
      await longJobs.run('export_statement', call, (reportProgress) =>
        withStatement(input, parts, reportProgress, (draw) =>
          writeStatement(draw, { ...input, path }, dataDir),
        ),
      );
      return ok({ path });
    },
  }),
];
