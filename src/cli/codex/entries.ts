// Codex's thread items, as the terminal shows them and as the app's transcript keeps them.
import { z } from 'zod';
import { clipped, type Line, toolLine, viewCall } from '../../main/features/agents/agent/transcript.ts';
import { type Budget, storedBudgetSchema, type Reply } from '../../shared/reply.ts';
import { SERVER_NAME } from './session-tools.ts';

export interface Message {
  kind: 'user' | 'model' | 'notice' | 'problem';
  id: string;
  text: string;
  /** True for a progress message, which is not the final answer. */
  isCommentary?: boolean;
}

export interface ToolEntry {
  kind: 'tool';
  id: string;
  name: string;
  /** What it acts on: a service, a command, files. */
  subject: string;
  state: 'running' | 'done' | 'failed';
  outcome: string;
  input: string;
  output: string;
  /** What the journal may keep of the input. */
  args: unknown;
  /** Present on Governor's own tools. */
  reply?: Reply;
}

export type Entry = Message | ToolEntry;

const item = <const Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), id: z.string(), ...shape });
const texts = z.array(z.object({ text: z.string().default('') }));
const status = z.string();
const change = z.object({
  path: z.string(),
  kind: z.object({ type: z.string(), move_path: z.string().nullish() }),
  diff: z.string(),
});
const questions = z.array(z.object({ title: z.string(), options: z.array(z.string()).nullish() }));

const itemSchema = z.discriminatedUnion('type', [
  item('userMessage', { content: texts }),
  item('agentMessage', {
    text: z.string(),
    phase: z.string().nullish(),
    delivery: z.string().nullish(),
    questions: questions.nullish(),
  }),
  item('plan', { text: z.string() }),
  item('commandExecution', {
    status,
    command: z.string(),
    aggregatedOutput: z.string().nullish(),
    exitCode: z.number().nullish(),
  }),
  item('fileChange', { status, changes: z.array(change) }),
  item('mcpToolCall', {
    status,
    server: z.string(),
    tool: z.string(),
    arguments: z.unknown(),
    result: z.object({ content: texts, structuredContent: z.unknown().optional() }).nullish(),
    error: z.object({ message: z.string() }).nullish(),
  }),
  item('collabAgentToolCall', { status, tool: z.string(), prompt: z.string().nullish() }),
  item('webSearch', { query: z.string() }),
  item('imageView', { path: z.string() }),
  item('contextCompaction', {}),
]);
type Item = z.output<typeof itemSchema>;

const replySchema = z
  .object({
    code: z.string(),
    data: z.unknown(),
    budget: storedBudgetSchema
      .transform((old): Budget => ({ spendable: old.available, limited_by: 'session_cap', ...old }))
      .optional(),
  })
  .and(
    z.union([
      z.object({ ok: z.literal(true), message: z.string().optional() }),
      z.object({ ok: z.literal(false), message: z.string() }),
    ]),
  );

const indented = (value: unknown) => JSON.stringify(value ?? null, null, 2);

function toolEntry(
  { id, status: given = 'completed' }: { id: string; status?: string },
  name: string,
  more: Partial<ToolEntry>,
): ToolEntry {
  const state = given === 'inProgress' ? 'running' : given === 'completed' ? 'done' : 'failed';
  const outcome = state === 'failed' ? given.toUpperCase() : '';
  return { kind: 'tool', id, name, subject: '', state, outcome, input: '', output: '', args: null, ...more };
}

/** For a deletion, Codex's diff is the file's plain text, and for a move it need not name the new place. */
function describeChange({ path, kind, diff }: z.output<typeof change>): string {
  const verb = { add: 'Add', delete: 'DELETE' }[kind.type] ?? 'Change';
  return `${verb} ${path}${kind.move_path ? `, and MOVE it to ${kind.move_path}` : ''}\n${diff}`;
}

/** Codex goes on working, and takes the next prompt as the answer. */
const listQuestions = (asked: z.output<typeof questions>) =>
  asked.map(({ title, options }) => [title, ...(options ?? []).map((option) => `- ${option}`)].join('\n'));

function toolCall(call: Extract<Item, { type: 'mcpToolCall' }>): ToolEntry {
  const input = indented(call.arguments);
  const output = call.error?.message ?? call.result?.content.map(({ text }) => text).join('\n') ?? '';
  if (call.server !== SERVER_NAME) return toolEntry(call, `${call.server}.${call.tool}`, { input, output });

  const subject = viewCall({ name: call.tool, args: call.arguments }).service_id ?? '';
  const reply = replySchema.safeParse(call.result?.structuredContent).data;
  return toolEntry(call, call.tool, {
    subject,
    input,
    output,
    args: call.arguments,
    ...(reply && {
      reply,
      state: reply.ok ? 'done' : 'failed',
      outcome: reply.code === 'OK' ? '' : reply.code,
      output: reply.data === null ? '' : indented(reply.data),
    }),
  });
}

/** Null for an item that is not shown, such as the model's reasoning. */
export function entryOf(given: unknown): Entry | null {
  const found = itemSchema.safeParse(given).data;
  if (!found) return null;
  const { id } = found;
  switch (found.type) {
    case 'userMessage':
      return { kind: 'user', id, text: found.content.map(({ text }) => text).join('\n') };
    case 'agentMessage':
      return {
        kind: 'model',
        id,
        text: found.text.trim() ? found.text : listQuestions(found.questions ?? []).join('\n\n'),
        isCommentary: found.phase === 'commentary' || found.delivery === 'async',
      };
    case 'plan':
      return { kind: 'model', id, text: found.text, isCommentary: true };
    case 'commandExecution': {
      const { command, aggregatedOutput, exitCode } = found;
      return toolEntry(found, 'shell', {
        subject: command,
        input: command,
        args: { command },
        output: aggregatedOutput ?? '',
        ...(exitCode && { state: 'failed', outcome: `EXIT_${exitCode}` }),
      });
    }
    case 'fileChange': {
      const paths = found.changes.map(({ path }) => path);
      const input = found.changes.map(describeChange).join('\n');
      return toolEntry(found, 'edit', { subject: paths.join(', '), input, args: { paths } });
    }
    case 'mcpToolCall':
      return toolCall(found);
    case 'collabAgentToolCall':
      return toolEntry(found, 'sub-agent', { subject: found.tool, input: found.prompt ?? '' });
    case 'webSearch':
      return toolEntry(found, 'web search', {
        subject: found.query,
        input: found.query,
        args: { query: found.query },
      });
    case 'imageView':
      return toolEntry(found, 'view image', {
        subject: found.path,
        input: found.path,
        args: { path: found.path },
      });
    case 'contextCompaction':
      return { kind: 'notice', id, text: 'Codex shortened its memory of the conversation.' };
  }
}

export const hasContent = (entry: Entry) => entry.kind === 'tool' || entry.text.trim() !== '';

/** Only the output of Governor's tools is recorded. Other output may hold secrets, and the journal is permanent. */
export function lineOf(entry: Entry): Line {
  if (entry.kind !== 'tool')
    return { kind: entry.kind === 'problem' ? 'notice' : entry.kind, text: clipped(entry.text) };
  const { name, args, state, outcome, reply } = entry;
  if (reply) return toolLine({ name, args }, reply);
  const result = { ok: state === 'done', code: outcome || 'OK', message: null, result: 'null', budget: null };
  return { kind: 'tool', ...viewCall({ name, args }), ...result };
}
