// Turns Codex's requests into questions for the user, and the answers into Codex's responses.
import { z } from 'zod';
import type { Asker } from './asker.ts';
import { fillIn, formSchema } from './forms.ts';

const text = z.string().nullish();
const linesOf = (...lines: (string | null | undefined)[]) => lines.filter(Boolean).join('\n');

/** Refusing comes first, so that an Enter meant for the prompt allows nothing. */
const DECISIONS = new Map([
  ['Deny', 'decline'],
  ['Allow once', 'accept'],
  ['Allow until Codex exits', 'acceptForSession'],
]);

async function decide(
  { ask }: Asker,
  title: string,
  details: string,
  offerForSession = false,
): Promise<string> {
  const choices = [...DECISIONS.keys()].slice(0, offerForSession ? undefined : -1);
  return DECISIONS.get((await ask({ title, details, choices })) ?? '') ?? 'decline';
}

const commandRequest = z.object({
  kind: text,
  command: text,
  cwd: text,
  reason: text,
  networkApprovalContext: z.object({ host: z.string() }).nullish(),
  additionalPermissions: z.unknown().optional(),
  availableDecisions: z.array(z.unknown()).nullish(),
});

const changeRequest = z.object({ itemId: z.string(), reason: text, grantRoot: text });

const permissionsRequest = z.object({ reason: text, permissions: z.record(z.string(), z.unknown()) });

const inputRequest = z.object({
  questions: z.array(
    z.object({
      id: z.string(),
      header: z.string(),
      question: z.string(),
      isOther: z.boolean().default(false),
      isSecret: z.boolean().default(false),
      options: z.array(z.object({ label: z.string(), description: z.string() })).nullish(),
    }),
  ),
});

const elicitation = z.object({
  serverName: z.string(),
  message: z.string(),
  url: text,
  _meta: z.object({ tool_params: z.unknown().optional() }).nullish(),
  requestedSchema: formSchema.optional(),
});

async function answerQuestions({ questions }: z.output<typeof inputRequest>, { ask }: Asker) {
  const answers: Record<string, { answers: string[] }> = {};
  for (const { id, header, question, isOther, isSecret, options } of questions) {
    const offered = options ?? [];
    const given = await ask({
      title: header,
      details: linesOf(question, ...offered.map(({ label, description }) => `${label}: ${description}`)),
      choices: offered.map(({ label }) => label),
      ...((isOther || offered.length === 0) && { typed: isSecret ? 'secret' : 'open' }),
    });
    if (given === null) break;
    answers[id] = { answers: [given] };
  }
  return { answers };
}

/** Codex asks for permission to call an MCP tool by sending a form with no fields. */
async function fillForm(request: z.output<typeof elicitation>, asker: Asker) {
  const { serverName, message, url, _meta, requestedSchema } = request;
  const declined = { action: 'decline', content: null, _meta: null };
  const input = _meta?.tool_params === undefined ? null : JSON.stringify(_meta.tool_params, null, 2);
  const title = input === null ? `Answer the MCP server ${serverName}?` : 'Allow this tool call?';
  if ((await decide(asker, title, linesOf(message, url, input))) !== 'accept') return declined;

  const content = await fillIn(requestedSchema, asker.ask);
  return content ? { action: 'accept', content, _meta: null } : declined;
}

export async function answerRequest(method: string, params: unknown, asker: Asker): Promise<object> {
  switch (method) {
    case 'item/commandExecution/requestApproval': {
      const request = commandRequest.parse(params);
      const { command, cwd, reason, networkApprovalContext: network, additionalPermissions: more } = request;
      const details = linesOf(
        command && `$ ${command}`,
        cwd && `In: ${cwd}`,
        network && `Connects to: ${network.host}`,
        more ? `With: ${JSON.stringify(more)}` : null,
        reason && `Codex says: ${reason}`,
      );
      const offerForSession = request.availableDecisions?.includes('acceptForSession');
      const title = request.kind === 'writeStdin' ? 'Send this to a running command?' : 'Run this command?';
      return { decision: await decide(asker, title, details, offerForSession) };
    }
    case 'item/fileChange/requestApproval': {
      const { itemId, reason, grantRoot } = changeRequest.parse(params);
      const change = asker.entry(itemId);
      const details = linesOf(
        change?.kind === 'tool' ? change.input : null,
        grantRoot && `May then write anywhere in: ${grantRoot}`,
        reason && `Codex says: ${reason}`,
      );
      return { decision: await decide(asker, 'Change these files?', details, true) };
    }
    case 'item/permissions/requestApproval': {
      const { reason, permissions } = permissionsRequest.parse(params);
      const details = linesOf(JSON.stringify(permissions, null, 2), reason && `Codex says: ${reason}`);
      const decision = await decide(asker, 'Give Codex these permissions for this turn?', details);
      return { permissions: decision === 'accept' ? permissions : {}, scope: 'turn' };
    }
    case 'item/tool/requestUserInput':
      return answerQuestions(inputRequest.parse(params), asker);
    case 'mcpServer/elicitation/request':
      return fillForm(elicitation.parse(params), asker);
    default:
      throw new Error(`Governor does not answer ${method}.`);
  }
}
