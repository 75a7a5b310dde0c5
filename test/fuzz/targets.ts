// What is fuzzed. Each target loads only its own reader, and asserts what must hold of anything that it accepts.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import { GovernorError } from '../../src/shared/errors.ts';
import type { Target } from './inputs.ts';
import * as samples from './samples.ts';

const { asJson, example } = samples;
const NOW = Date.parse('2027-01-06T10:20:30Z');
const MIB = 1024 * 1024;
const YAML_WORDS = [
  '&a ',
  '*a',
  '<<: *a',
  '!!binary ',
  '!!set ',
  '!!omap ',
  '!!timestamp ',
  '.inf',
  '.nan',
  '|\n',
  '%YAML 1.1\n---\n',
];

const refuse = (message: string): never => {
  throw new GovernorError('INVALID_ARGUMENTS', message);
};

/** As the HTTP server reads a body. */
function objectIn(text: string): Record<string, any> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return refuse('It is not JSON.');
  }
}

/** The whole core in the child's own folder, called as an agent. Gives a reply's data, and throws a refusal. */
async function openCore() {
  const { openGovernor } = await import('../../src/main/governor.ts');
  const { readSettings } = await import('../../src/main/platform/settings/settings.ts');
  const logged: string[] = [];
  const { dispatch } = await openGovernor(
    readSettings({ dataDir: `data-${crypto.randomUUID()}`, port: 0 }, {}),
    {
      isDaemon: false,
      log: (message) => logged.push(message),
    },
  );
  async function call(name: string, input: unknown, caller: any = { role: 'agent', agentId: 'ann' }) {
    const { ok, code, message = '', data }: any = await dispatch(name, input, { caller });
    assert(![code, data?.code].includes('INTERNAL_ERROR'), logged.at(-1));
    return ok ? data : refuse(message);
  }
  const caps = ['session', 'minute', 'agent_daily', 'payee_daily', 'wallet_daily'];
  await call('set_policy', Object.fromEntries(caps.map((cap) => [`${cap}_cap`, '1000000000'])), {
    role: 'operator',
  });
  await call('add_agent', { name: 'ann' }, { role: 'operator' });
  await call('start_session', { task: 'Fuzzing', session_id: 's' });
  await call('governor_enable', {});
  return call;
}

export const TARGETS: Record<string, () => Promise<Target>> = {
  async amounts() {
    const { amountText, formatUsdc, parseUsdc } = await import('../../src/shared/amount.ts');
    return {
      samples: ['0.002 USDC', '1000', '.5', '9223372036854.775807'],
      most: MIB,
      read(text) {
        amountText.safeParse(text);
        const atomic = parseUsdc(text);
        assert.equal(parseUsdc(formatUsdc(atomic)), atomic);
        assert.equal(Number(formatUsdc(atomic)), Number.parseFloat(text));
      },
    };
  },

  async quotes() {
    const { challengeIn, checkedChallenge } = await import('../../src/main/payments/x402/challenge.ts');
    const { methodsOn } = await import('../../src/main/payments/families.ts');
    const { chooseOffer } = await import('../../src/main/payments/x402/offer.ts');
    const { publishedInput } = await import('../../src/main/payments/x402/published-input.ts');
    return {
      samples: samples.QUOTES,
      most: 256 * 1024,
      read(text) {
        const challenge = checkedChallenge(
          challengeIn({ status: 402, headers: {}, body: Buffer.from(text) }),
        );
        const offer = chooseOffer(challenge, methodsOn('devnet'));
        const { amount, maxAmountRequired } = offer.written;
        assert(offer.amount > 0n && [amount, maxAmountRequired].includes(String(offer.amount)));
        JSON.stringify(publishedInput({ ...challenge, ...challenge.accepts[0] }));
      },
    };
  },

  async listings() {
    const { candidateFrom } = await import('../../src/main/features/agents/scout/listings.ts');
    const { searchView } = await import('../../src/main/features/agents/scout/search.ts');
    const { chainsOn } = await import('../../src/shared/networks.ts');
    const source = {
      network: 'devnet',
      chains: chainsOn('devnet'),
      url: 'https://registry.example',
      isLocal: false,
    } as const;
    return {
      samples: samples.LISTINGS,
      most: 2_000_000,
      read: (text) =>
        searchView.shape.candidates.parse([candidateFrom(objectIn(text), source) ?? refuse('Left out.')]),
    };
  },

  async 'input-schemas'() {
    const { compileInputSchema } = await import('../../src/main/payments/x402/input-schema.ts');
    const { canonicalInput } = await import('../../src/main/core/gate/input.ts');
    return {
      samples: asJson({
        schema: samples.INPUT_SCHEMA,
        input: { text: 'A text.', tags: ['a', 'b'], size: 2 },
      }),
      words: ['#', '$id', '$async', '$schema', '$dynamicRef', 'not', 'allOf', '(a+)+$'],
      most: MIB,
      read(text) {
        const { schema, input } = objectIn(text);
        compileInputSchema({ ...Object(schema) })(canonicalInput({ ...Object(input) }));
      },
    };
  },

  async schedules() {
    const { readEvent } = await import('../../src/main/features/automation/scheduler/schedule/read-event.ts');
    const { readSchedule } =
      await import('../../src/main/features/automation/scheduler/schedule/read-schedule.ts');
    const { firstAfter, timesFrom } =
      await import('../../src/main/features/automation/scheduler/schedule/timing.ts');
    return {
      samples: samples.SCHEDULES,
      words: ['24', '30', '60', '99', '366', '9999', '275761'],
      most: 300,
      async read(text) {
        if (await readEvent(text, undefined, async () => ['lead/2'])) return;
        const { timing, understood } = readSchedule(text, NOW);
        assert.doesNotMatch(understood, /undefined|NaN|Infinity/);
        const times = timesFrom(timing, firstAfter(timing, NOW), 3);
        assert(times.length > 0, 'It never falls due');
        assert(times.every((at, index) => new Date(at).toISOString() && at > (times[index - 1] ?? NOW - 1)));
      },
    };
  },

  async rules() {
    const { admitGuard } = await import('../../src/main/features/guards/admit-guard.ts');
    const { admitProgram } = await import('../../src/main/features/logic/language/admit.ts');
    const { termText } = await import('../../src/main/features/logic/language/write.ts');
    return {
      samples: samples.RULES,
      words: ['call(', 'call,', '\\+ ', ':- ', '- ', '^', 'halt', '\\u0041'],
      most: 100_000,
      read(text) {
        for (const { head } of admitProgram(text)) {
          // Writing adds a space after each comma, and may so pass the limit.
          const written = termText(head);
          if (written.length <= 100_000) assert.equal(termText(admitProgram(written)[0]!.head), written);
        }
        if (text.includes('deny')) admitGuard(text, []);
      },
    };
  },

  async imports() {
    const { batchesOf, itemsIn } = await import('../../src/main/features/logic-tools/import-file.ts');
    const facts = samples.FACTS;
    return {
      samples: [
        ...asJson({ facts }, facts),
        JSON.stringify(facts, null, 2),
        asJson(...facts).join('\n'),
        ...samples.RULES,
      ],
      most: 10_000_000,
      read: (text) => batchesOf(itemsIn(text)),
    };
  },

  async schemas() {
    const { readDeclaration } = await import('../../src/main/features/governance/schema/read-declaration.ts');
    const { hashOf } = await import('../../src/main/features/governance/schema/declaration.ts');
    const yaml = example('schema.yaml');
    return {
      samples: [yaml, ...asJson(parse(yaml))],
      words: YAML_WORDS,
      most: 200_000,
      read: (text) => hashOf(readDeclaration(text).declaration),
    };
  },

  async workflows() {
    const { operations } = await import('../../src/main/api.ts');
    const { readWorkflow } =
      await import('../../src/main/features/automation/workflows/file/read-workflow.ts');
    const files = ['document-review.json', 'support-triage.yaml', 'invoice-check.yaml'].map((name) =>
      example(`workflows/${name}`),
    );
    return {
      samples: [...files, ...asJson(...files.map((file) => parse(file)))],
      words: YAML_WORDS,
      most: 1_000_000,
      read(text) {
        // A run goes on from the stored JSON, which must be the same workflow.
        const stored = JSON.stringify(readWorkflow(text, operations));
        if (stored.length < 10_000) assert.equal(JSON.stringify(readWorkflow(stored, operations)), stored);
      },
    };
  },

  async tables() {
    const { readInput } = await import('../../src/main/features/automation/workflows/file/inputs.ts');
    const input = parse(example('workflows/invoice-check.yaml')).inputs.invoices;
    const csv = example('workflows/invoices.csv');
    return {
      samples: [csv, `May\n\n${csv.replaceAll(',', ';')}`, ...asJson(readInput(input, csv))],
      most: 16_000_000,
      read: (text) => readInput(input, text),
    };
  },

  async 'task-lists'() {
    const { parseTaskList } = await import('../../src/main/features/runway/task-list-file.ts');
    return {
      samples: [
        example('tasks.csv'),
        example('tasks.json'),
        '# May\n- summary | One.\n2. summary | "Two | 2" | yes',
      ],
      most: 1_000_000,
      read: parseTaskList,
    };
  },

  async settings() {
    const { readDotEnv } = await import('../../src/main/platform/settings/dot-env.ts');
    const { readSettings } = await import('../../src/main/platform/settings/settings.ts');
    return {
      samples: [samples.DOT_ENV],
      most: MIB,
      read(text) {
        writeFileSync('settings.env', text);
        readSettings({ dataDir: 'data' }, {}, readDotEnv('settings.env'));
      },
    };
  },

  async servers() {
    const { describeServer, serversIn } = await import('../../src/main/features/gateway/registration.ts');
    return {
      samples: samples.SERVERS,
      most: 500_000,
      read: (text) => Promise.all(serversIn(text).map(describeServer)),
    };
  },

  async calls() {
    const call = await openCore();
    const names = samples.CALLS.flatMap((sample) => Object.keys(JSON.parse(sample)));
    return {
      samples: samples.CALLS,
      most: MIB,
      async read(text) {
        const body = objectIn(text);
        const name = names.find((one) => Object.hasOwn(body, one)) ?? refuse('No such call.');
        const data = await call(name, body[name]);
        JSON.stringify(data);
        if (name === 'scheduler_create' || name === 'workflow_schedule')
          await call('scheduler_cancel', { id: data.id });
      },
    };
  },

  async runs() {
    const call = await openCore();
    const triage = parse(example('workflows/support-triage.yaml'));
    return {
      samples: asJson(
        { workflow: JSON.parse(example('workflows/document-review.json')) },
        { workflow: triage, inputs: { tickets: example('workflows/tickets.csv'), overdue_hours: 10 } },
      ),
      most: 100_000,
      async read(text) {
        const { inputs } = objectIn(text);
        const job = { content: /^\{"workflow":(.*?)(,"inputs":\{"tickets":.*)?\}$/s.exec(text)?.[1], inputs };
        await call('workflow_price', job);
        const run = await call('workflow_run', { ...job, fresh: true, wait_seconds: 3600 });
        await call('workflow_results', { run_id: run.run_id });
      },
    };
  },
};
