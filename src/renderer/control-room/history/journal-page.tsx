import { attemptId } from '../../../shared/fields.ts';
import { NETWORKS } from '../../../shared/networks.ts';
import type { RowOf } from '../../client/search.ts';
import { DialogButton, DoneDialog } from '../../ui/dialog.tsx';
import { Time } from '../../ui/figures.tsx';
import { Facts, Page } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import type { SizedColumn } from '../../ui/virtual-table.tsx';
import { NETWORK_NAMES, sentenceCase } from '../../ui/words.ts';
import { ChosenFilter, FilterBar, useFilters } from './filters.tsx';
import { Results } from './results.tsx';

type Entry = RowOf<'search_events'>;

const TOPICS = new Map([
  [
    'Payments',
    [
      'AUTHORIZING',
      'SETTLED',
      'PAYMENT_RENEWED',
      'PAYMENT_UNCERTAIN',
      'PAYMENT_NOT_FINAL',
      'RECEIPT_CHANGED',
      'BOOKED_AS_SPENT',
      'DELIVERED',
      'REFUNDED',
      'PURCHASE_REBUILT',
    ],
  ],
  ['Refusals', ['DENIED', 'RELEASED']],
  ['Approvals', ['RESERVED', 'APPROVED']],
  ['Sessions', ['SESSION_CREATED', 'SESSION_RESUMED', 'SESSION_FINISHED', 'RUNWAY_STATE_CHANGED']],
  [
    'Caps and guards',
    ['POLICY_SET', 'POLICY_ACCEPTED', 'SESSION_CAP_SET', 'GUARD_SET', 'GUARD_REMOVED', 'GUARD_FACTS_CHANGED'],
  ],
  [
    'Agents and services',
    [
      'AGENT_ADDED',
      'AGENT_CHANGED',
      'AGENT_TOKEN_REPLACED',
      'AGENT_REVOKED',
      'AGENT_SUSPENDED',
      'AGENT_CONFIRMED',
      'SERVICE_APPROVED',
      'SERVICE_REMOVED',
      'UPSTREAM_SET',
      'UPSTREAM_REMOVED',
      'TOOLS_GRANTED',
    ],
  ],
  [
    'Wallet',
    [
      'NETWORK_SET',
      'PASSPHRASE_SET',
      'PASSPHRASE_CHANGED',
      'WALLET_BACKED_UP',
      'WALLET_LOCKED',
      'WALLET_EXPORTED',
      'TRANSFER_STARTED',
      'TRANSFER_ENDED',
      'TRANSFER_REBUILT',
    ],
  ],
  [
    'Freezes and alarms',
    ['FROZEN', 'UNFROZEN', 'UNKNOWN_OUTFLOW', 'ROWS_MENDED', 'RESTORED', 'CLOCK_SET_BACK'],
  ],
  ['Tool calls', ['TOOL_RESULT']],
]);

const titleOf = (kind: string) => sentenceCase(kind).replace('Upstream', 'MCP server');

function networkIn(data: Entry['data']) {
  const network = NETWORKS.find((one) => one === data.network);
  return network && NETWORK_NAMES[network];
}

function EntryDialog({ entry }: { entry: Entry }) {
  const { seq, time, kind, agent_id, session_id, data } = entry;
  const attempt = attemptId.safeParse(data.attempt_id).data;
  return (
    <DoneDialog title={`Entry ${seq}: ${titleOf(kind)}`}>
      <Facts
        facts={{
          Time: time,
          Agent: agent_id,
          Session: session_id && <a href={`#sessions/${session_id}`}>{session_id}</a>,
          Purchase: attempt && <a href={`#purchases/${attempt}`}>{attempt}</a>,
        }}
      />
      <pre className="quoted">{JSON.stringify(data, null, 2)}</pre>
    </DoneDialog>
  );
}

const COLUMNS: SizedColumn<Entry>[] = [
  { title: 'No.', kind: 'number', width: 8, optional: true, cell: ({ seq }) => seq },
  {
    title: 'Entry',
    width: 19,
    cell: (entry) => (
      <DialogButton look="link" dialog={<EntryDialog entry={entry} />}>
        {titleOf(entry.kind)}
      </DialogButton>
    ),
  },
  {
    title: 'About',
    cell: ({ agent_id, data }) =>
      [
        ...new Set([
          agent_id,
          data.name,
          data.service_id,
          data.tool,
          networkIn(data),
          data.reason ?? data.task,
        ]),
      ]
        .filter((part) => typeof part === 'string')
        .join(' · '),
  },
  { title: 'Time', kind: 'number', width: 21, cell: ({ time }) => <Time at={time} /> },
];

export function JournalPage() {
  const filters = useFilters();
  const { topic = '', session } = filters.query;
  const topics = Object.fromEntries(TOPICS.keys().map((name) => [name, name]));
  return (
    <Page title="Journal" summary="Every change and decision, newest first.">
      <FilterBar filters={filters} finds="Anything in an entry">
        <ChosenFilter filters={filters} name="topic" label="About" options={topics} />
        {session && <ChosenFilter filters={filters} name="session" label="Session" options={{}} />}
      </FilterBar>
      <Results
        label="Journal"
        name="search_events"
        input={{ ...filters.common, session_id: session, kinds: TOPICS.get(topic) }}
        filters={filters}
        columns={COLUMNS}
        lines={1}
        empty={<Empty title="No entries yet" />}
      />
    </Page>
  );
}
