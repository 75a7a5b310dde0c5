import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import type { Network } from '../../../shared/networks.ts';
import { type Side, STATEMENT_FORMATS, totalsIn } from '../../../shared/statement.ts';
import { saveAs, useOperation } from '../../client/operations.ts';
import { Button } from '../button.tsx';
import { Card } from '../layout.tsx';
import { SaveOutcome } from '../save-file.tsx';
import { Loaded } from '../states.tsx';
import { type AskedPeriod, PeriodForm } from './period-form.tsx';
import { OverallCard, RowsCard, TotalsCard, WalletCard } from './sections.tsx';
import './statement.css';

const OPERATIONS = {
  buyer: { read: 'get_statement', write: 'export_statement' },
  vendor: { read: 'vendor_statement', write: 'vendor_export_statement' },
} as const;

/** It asks the chains and reads the whole period, so it is drawn up when asked for, and not at each change. */
const REDRAWN_AFTER_MS = 24 * 3_600_000;

export function StatementView({ side, network }: { side: Side; network: Network }) {
  const { read, write } = OPERATIONS[side];
  const [period, setPeriod] = useState<AskedPeriod>({});
  const input = { network, ...period };
  const query = useOperation(read, input, {
    throttleMs: REDRAWN_AFTER_MS,
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  const shown = query.isSuccess ? query.data : undefined;
  const save = useMutation({
    mutationFn: (format: (typeof STATEMENT_FORMATS)[number]) =>
      saveAs(write, { ...input, format }, `statement-${network}-${shown?.since.slice(0, 10)}.${format}`),
  });

  function ask(next: AskedPeriod): void {
    save.reset();
    if (JSON.stringify(next) === JSON.stringify(period)) void query.refetch();
    else setPeriod(next);
  }

  return (
    <>
      <Card
        title={shown?.period ?? 'Period'}
        actions={
          shown && (
            <span className="muted">
              Up to {shown.until.slice(0, 16).replace('T', ' ')}, {shown.time_zone}
            </span>
          )
        }
      >
        <PeriodForm
          usualZone={period.time_zone ? undefined : shown?.time_zone}
          busy={query.isFetching}
          onAsk={ask}
        >
          {STATEMENT_FORMATS.map((format) => (
            <Button
              key={format}
              disabled={!shown}
              busy={save.isPending && save.variables === format}
              onClick={() => save.mutate(format)}
            >
              Save as {format.toUpperCase()}
            </Button>
          ))}
        </PeriodForm>
        <SaveOutcome save={save} />
      </Card>
      <Loaded query={query}>
        {(statement) => (
          <>
            <div className="columns statement-wallets">
              {statement.wallets.map((wallet) => (
                <WalletCard key={wallet.chain} wallet={wallet} side={side} />
              ))}
            </div>
            <OverallCard statement={statement} />
            {totalsIn(statement).map(([grouping, totals]) => (
              <TotalsCard key={grouping} side={side} grouping={grouping} totals={totals} />
            ))}
            <RowsCard statement={statement} />
          </>
        )}
      </Loaded>
    </>
  );
}
