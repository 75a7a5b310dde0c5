import { type ReactNode, useState } from 'react';
import { parseExact } from '../../../shared/json.ts';
import type { Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { sentenceCase } from '../../ui/words.ts';
import { endingOf } from './endings.ts';
import { Scroller } from '../../ui/scroller.tsx';

type Transcript = Output<'get_transcript'>;
type Entry = Transcript['entries'][number];

const CODE_NAMES: Record<string, string> = { OK: 'Done', SETTLED: 'Paid', ALREADY_SETTLED: 'Already paid' };

/** JSON that was cut short is shown as it is. */
function indented(json: string): string {
  try {
    return JSON.stringify(parseExact(json), null, 2);
  } catch {
    return json;
  }
}

function Json({ title, json }: { title: string; json: string }) {
  return (
    <div>
      <span className="muted">{title}</span>
      <pre className="quoted">{indented(json)}</pre>
    </div>
  );
}

/** The log stays scrolled to its end, which would push a call that was just opened out of sight. */
function keepHeadInView(body: HTMLElement | null) {
  body?.previousElementSibling?.scrollIntoView({ block: 'nearest' });
}

function ToolCall({
  call,
  badge,
  children,
}: {
  call: NonNullable<Transcript['pending_call']>;
  badge: ReactNode;
  children?: ReactNode;
}) {
  const [open, setOpen] = useState(false);
  return (
    <details className="tool-call" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span>
          {call.tool} <span className="muted">{call.service_id}</span>
        </span>
        {badge}
      </summary>
      {open && (
        <div className="stack" ref={keepHeadInView}>
          <Json title="Arguments" json={call.arguments} />
          {children}
        </div>
      )}
    </details>
  );
}

function Line({ entry }: { entry: Entry }) {
  switch (entry.kind) {
    case 'started':
      return (
        <p className="milestone">
          <Time at={entry.time} /> Started, on {entry.model ?? 'a script'}
        </p>
      );
    case 'user':
      return (
        <p className="asked verbatim">
          <strong>User:</strong> {entry.text}
        </p>
      );
    case 'model':
      return entry.text.trim() && <p className="said verbatim">{entry.text}</p>;
    case 'tool': {
      const { ok, code, message, result, budget } = entry;
      const tone = !ok ? 'warning' : code === 'SETTLED' ? 'good' : 'neutral';
      return (
        <ToolCall call={entry} badge={<Badge tone={tone}>{CODE_NAMES[code] ?? sentenceCase(code)}</Badge>}>
          {message && <p className="verbatim">{message}</p>}
          {result !== 'null' && <Json title="Result" json={result} />}
          {budget && (
            <p className="muted">
              <Usdc atomic={budget.spendable ?? budget.available} /> was left.
            </p>
          )}
        </ToolCall>
      );
    }
    case 'notice':
      return <p className="milestone">{entry.text}</p>;
    case 'ended':
      return (
        <p className="milestone">
          <Time at={entry.time} /> {endingOf(entry.status).title}
        </p>
      );
  }
}

/** What a model or a seller wrote is always plain text. `isLatest` adds what the run is doing now. */
export function TranscriptLog({ transcript, isLatest }: { transcript: Transcript; isLatest: boolean }) {
  const { entries, running, streaming_text, pending_call } = transcript;
  const now = pending_call ? (
    <ToolCall call={pending_call} badge={<span className="muted working">Under way</span>} />
  ) : (
    <p className={`said verbatim working ${streaming_text ? '' : 'muted'}`} aria-busy>
      {streaming_text || 'Thinking'}
    </p>
  );
  return (
    <Scroller className="transcript" role="log" label="Transcript">
      <div>
        {entries.map((entry) => (
          <Line key={entry.seq} entry={entry} />
        ))}
        {running && isLatest && now}
      </div>
    </Scroller>
  );
}
