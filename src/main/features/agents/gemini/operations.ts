import { z } from 'zod';
import { GEMINI_AGENT, OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { ok } from '../../../../shared/reply.ts';
import { runLimitsSchema } from '../../../../shared/run-limits.ts';
import { secretPlace } from '../../../core/custody/secret-store.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { defined } from '../../../platform/operations/defined.ts';
import { type AuthorizedCall, operationNeeding } from '../../../platform/operations/operation.ts';
import {
  type AgentEnvironment,
  agentEnvironmentSchema,
  apiKey,
  serverUrl,
} from '../../../platform/settings/agent-environment.ts';
import { assertMaySteer } from '../../access/steering.ts';
import { MOST_TASKS } from '../../runway/task-list.ts';
import { addUsage, NO_USAGE, usageView, viewUsage } from '../../spending/model-usage.ts';
import { type Configuration, savedSchema } from './configuration.ts';
import { openGemini } from './gemini.ts';

interface Needs {
  ledger: Ledger;
  configuration: Configuration;
}

const operation = operationNeeding<Needs>();

export const environmentField = {
  environment: agentEnvironmentSchema
    .optional()
    .describe("The command line's own settings. Others leave it out"),
};

/** It can name a file and a server, which a window may not. */
export function environmentOf({ environment }: { environment?: AgentEnvironment }, call: AuthorizedCall) {
  if (environment && call.attended)
    throw new GovernorError('FORBIDDEN', 'A window cannot give an environment.');
  return environment;
}

const { backend, model, project, location, bazaar_url, ...limits } = savedSchema.shape;

function clearable<Field extends z.ZodType>(optional: z.ZodOptional<Field>) {
  const field = optional.unwrap();
  return field.nullish().describe(field.description ?? '');
}

const settingsView = z.object({
  backend: backend.unwrap(),
  model: z.string(),
  project: z.string().nullable(),
  location: z.string(),
  bazaar_url: z.string().nullable().describe("Null for each network's default registry"),
  ...runLimitsSchema.shape,
  most_listed_tasks: z.int().describe('The longest task list that one run has the turns and tool calls for'),
  from_environment: z.array(z.string()).describe('Fields that the shell or .env sets, over what is saved'),
  stored_key: secretPlace
    .nullable()
    .describe('Where a key is kept; in "memory" it lasts until Governor quits'),
  next_key_place: secretPlace.describe('Where a key set now would be kept'),
  base_url: z
    .string()
    .nullable()
    .describe("Where requests go, once it is ready; null for Google Cloud's own"),
  provider_id: z
    .string()
    .nullable()
    .describe('The provider that its calls go through, under the caps; null on a bare key'),
  ready: z.boolean().describe('Whether a run could start. Only test_gemini asks Google'),
  problem: z.object({ code: z.string(), message: z.string() }).nullable(),
});

async function readiness(configuration: Configuration, environment?: AgentEnvironment) {
  try {
    const { baseUrl = null, metering } = await configuration.access({ agentId: GEMINI_AGENT }, environment);
    return { base_url: baseUrl, provider_id: metering.provider?.id ?? null, ready: true, problem: null };
  } catch (error) {
    if (!(error instanceof GovernorError)) throw error;
    const { code, message } = error;
    return { base_url: null, provider_id: null, ready: false, problem: { code, message } };
  }
}

async function settingsReply({ configuration }: Needs, environment?: AgentEnvironment) {
  const { backend, model, project, location, bazaar_url } = await configuration.inForce(environment);
  const given = { ...configuration.fromEnvironment(environment), ...configuration.ownLimits };
  const stored_key = await configuration.keyPlace();
  const { max_turns, max_tool_calls } = await configuration.runLimits(MOST_TASKS);
  const reply = ok({
    backend,
    model,
    project: project ?? null,
    location,
    bazaar_url: bazaar_url ?? null,
    ...(await configuration.runLimits()),
    most_listed_tasks: Math.min(MOST_TASKS, max_turns - 1, max_tool_calls),
    from_environment: [...savedSchema.keyof().options, 'api_key'].filter((name) => name in given),
    stored_key,
    next_key_place: await configuration.nextKeyPlace(),
    ...(await readiness(configuration, environment)),
  });
  if (stored_key !== 'memory') return reply;
  const message =
    'The key is kept in memory until Governor quits. To store it, set a passphrase and give the key again.';
  return { ...reply, message };
}

export const geminiOperations = [
  operation({
    name: 'get_gemini_settings',
    description:
      "Gives the built-in agent's settings, and whether it has credentials. The key is never shown.",
    roles: ['operator'],
    effect: 'read',
    command: 'gemini show',
    input: z.strictObject(environmentField),
    output: settingsView,
    run: async (input, needs, call) => settingsReply(needs, environmentOf(input, call)),
  }),

  operation({
    name: 'set_gemini_settings',
    description:
      "Saves the back end, the model, a run's limits or the scout's registry. The shell and .env win over these.",
    roles: ['operator'],
    effect: 'write',
    command: 'gemini set',
    input: z.strictObject({
      backend: clearable(backend),
      model: clearable(model),
      project: clearable(project),
      location: clearable(location),
      bazaar_url: clearable(bazaar_url),
      max_turns: clearable(limits.max_turns),
      max_tool_calls: clearable(limits.max_tool_calls),
      max_tokens: clearable(limits.max_tokens),
      run_timeout_seconds: clearable(limits.run_timeout_seconds),
      model_timeout_seconds: clearable(limits.model_timeout_seconds),
    }),
    output: settingsView,
    async run(changes, needs, call) {
      // Whoever chooses the model chooses what the operator's next run buys.
      await assertMaySteer(needs.ledger, call);
      const fields = Object.entries({ ...(await needs.configuration.saved()), ...defined(changes) });
      const kept = Object.fromEntries(fields.filter(([, value]) => value !== null));
      await needs.configuration.save(savedSchema.parse(kept));
      return settingsReply(needs);
    },
  }),

  operation({
    name: 'set_gemini_key',
    description:
      "Stores a Gemini API key: in the vault if there is a passphrase, else in the system's keychain, else in memory until Governor quits.",
    roles: ['operator'],
    effect: 'write',
    command: 'gemini set-key',
    input: z.strictObject({
      api_key: apiKey,
      base_url: serverUrl
        .optional()
        .describe("A proxy to use in place of Google's API. The key goes nowhere else"),
    }),
    output: settingsView,
    async run(secret, needs, call) {
      await assertMaySteer(needs.ledger, call);
      await needs.configuration.setKey(secret);
      await needs.ledger.record({ entries: [{ kind: 'GEMINI_KEY_SET', data: {} }] });
      return settingsReply(needs);
    },
  }),

  operation({
    name: 'clear_gemini_key',
    description: 'Forgets the stored Gemini API key. Runs under way keep it until they end.',
    roles: ['operator'],
    effect: 'write',
    command: 'gemini clear-key',
    input: z.strictObject({}),
    output: settingsView,
    async run(_input, needs) {
      await needs.configuration.setKey(null);
      await needs.ledger.record({ entries: [{ kind: 'GEMINI_KEY_CLEARED', data: {} }] });
      return settingsReply(needs);
    },
  }),

  operation({
    name: 'test_gemini',
    description: 'Asks the model one small question, to show that the credentials and its name work.',
    roles: ['operator'],
    effect: 'write',
    command: 'gemini test',
    input: z.strictObject(environmentField),
    output: z.object({ backend: backend.unwrap(), model: z.string(), usage: usageView }),
    async run(input, { configuration }, call) {
      const access = await configuration.access({ agentId: OPERATOR_AGENT }, environmentOf(input, call));
      const seconds = (await configuration.runLimits()).model_timeout_seconds;
      const signal = AbortSignal.any([
        AbortSignal.timeout(seconds * 1000),
        ...(call.signal ? [call.signal] : []),
      ]);
      let usage = NO_USAGE;
      try {
        await openGemini(access).consult({
          instruction: 'This is a test of the connection. Answer with ready set to true.',
          facts: { test: true },
          answer: z.object({ ready: z.boolean() }),
          signal,
          onUsage: (more) => (usage = addUsage(usage, more)),
        });
      } catch (error) {
        throw signal.aborted
          ? new GovernorError('MODEL_TIMEOUT', `Gemini did not answer within ${seconds} s.`)
          : error;
      }
      return ok({ backend: access.backend, model: access.model, usage: viewUsage(usage) });
    },
  }),
];
