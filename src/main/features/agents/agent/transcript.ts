// A session's transcript. Each line is stored as a journal entry's content, so the hash chain covers it, but
// reports and event streams do not include sellers' output.
import { z } from 'zod';
import { nextPage, timeText } from '../../../../shared/fields.ts';
import { storedBudgetSchema, type Reply } from '../../../../shared/reply.ts';
import type { FeatureEntry } from '../../../core/ledger/inputs.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { Range } from '../../../core/ledger/store.ts';
import { jsonOf } from '../../../platform/http/json.ts';
import { usageSchema } from '../../spending/model-usage.ts';
import type { ToolCall } from '../gemini/model.ts';

const KIND = 'TRANSCRIPT_LINE';
export const MOST_CHARACTERS = 20_000;
const MOST_NAME_CHARACTERS = 64;

export const callView = z.object({
  tool: z.string(),
  service_id: z.string().nullable(),
  arguments: z.string().describe('JSON, cut short if it is long'),
});

export const lineSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('started'), model: z.string().nullable().describe('Null for a script') }),
  z.object({ kind: z.literal('user'), text: z.string() }),
  z.object({ kind: z.literal('model'), text: z.string(), usage: usageSchema.optional() }),
  callView.extend({
    kind: z.literal('tool'),
    ok: z.boolean(),
    code: z.string(),
    message: z.string().nullable(),
    result: z.string().describe("The reply's data as JSON, cut short if it is long"),
    budget: storedBudgetSchema.nullable(),
  }),
  z.object({ kind: z.literal('notice'), text: z.string() }),
  z.object({ kind: z.literal('ended'), status: z.string(), problem: z.string().nullable() }),
]);
export type Line = z.output<typeof lineSchema>;

export const entryView = z.object({ seq: z.int(), time: z.iso.datetime() }).and(lineSchema);
export type TranscriptEntry = z.output<typeof entryView>;

export function clipped(text: string, most = MOST_CHARACTERS): string {
  return text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
}

const namesService = z.object({ service_id: z.string() });

export function viewCall({ name, args }: ToolCall): z.output<typeof callView> {
  const service = namesService.safeParse(args).data?.service_id;
  return {
    tool: clipped(name, MOST_NAME_CHARACTERS),
    service_id: service === undefined ? null : clipped(service, MOST_NAME_CHARACTERS),
    arguments: clipped(JSON.stringify(args ?? null)),
  };
}

export function toolLine(call: ToolCall, { ok, code, message, data, budget }: Reply) {
  const outcome = { ok, code, message: message ?? null, budget: budget ?? null };
  return { kind: 'tool', ...viewCall(call), ...outcome, result: clipped(JSON.stringify(data)) } as const;
}

export function lineEntry(line: Line): FeatureEntry {
  return { kind: KIND, data: { line: line.kind }, content: Buffer.from(JSON.stringify(line)) };
}

/** Returns lines oldest first. A damaged line is skipped here, and the audit reports it. */
export async function readTranscript({ lists }: Ledger, session_id: string, range: Range) {
  const page = await lists.entries({ session_id, kind: KIND }, range);
  const lines = await Promise.all(
    page.map(async ({ seq, at }) => {
      const line = lineSchema.safeParse(jsonOf(Buffer.from((await lists.content(seq)) ?? []))).data;
      return line ? [{ seq, time: timeText(at), ...line }] : [];
    }),
  );
  return 'after' in range
    ? { entries: lines.flat(), next: null }
    : { entries: lines.flat().reverse(), next: nextPage(page, range.limit) };
}
