// A lead agent and three researchers on the OpenAI Agents SDK, who share one budget. Each researcher has a child token.
// If this program or Governor is killed, run it again: it finds the same children, and pays for nothing twice.
//
//   governor agent add night --budget "20 USDC" --for 12h --networks mainnet --raise-policy
//   governor permit add mainnet search https://api.example.com --max-amount "0.05 USDC"
//   npm install @openai/agents zod
//   GOVERNOR_TOKEN=gov_… OPENAI_API_KEY=… node examples/orchestrator.js "10 USDC" "Research …, at https://api.example.com"
import { createHash } from 'node:crypto';
import { Agent, run, setTracingDisabled, tool } from '@openai/agents';
import { createClient, dataOf } from 'governor';
import { z } from 'zod';

const [share, task] = process.argv.slice(2);
if (!share || !task) throw new Error('Give the most that each researcher may spend, and then the task.');

const RESEARCHERS = ['facts', 'figures', 'critic'];
const model = process.env.OPENAI_MODEL;
const maxTurns = 200;
setTracingDisabled(true);

// These retries outlast a restart of Governor.
const governor = createClient({ retries: 30 });

/** @param {string} name */
async function researcher(name) {
  // The shares may add up to more than the budget. Whoever spends, the budget holds.
  const child = await governor.delegate({ name, amount: String(share) });
  const session = await child.startSession({ session_id: name, task: String(task) });

  const buy = tool({
    name: 'buy',
    description: 'Gets a URL, and pays its seller if it asks.',
    parameters: z.object({ url: z.string() }),
    async execute({ url }) {
      // With a key, a URL that was bought before a crash is answered from the ledger.
      const idempotency_key = createHash('sha256').update(url).digest('hex');
      const { ok, code, data, message, budget } = await session.call('paid_fetch', { url, idempotency_key });
      return { code, result: ok ? data.output : message, spendable: budget?.spendable };
    },
  });

  const instructions = `You are the researcher "${name}". Buy what you need, and report as soon as the money runs out.`;
  return new Agent({ name, model, instructions, tools: [buy] }).asTool({
    toolName: name,
    toolDescription: `Hands a question to the researcher for ${name}.`,
    runOptions: { maxTurns },
  });
}

const lead = new Agent({
  name: 'lead',
  model,
  instructions: 'Split the task among your researchers, and combine their reports.',
  tools: await Promise.all(RESEARCHERS.map(researcher)),
});
console.log((await run(lead, task, { maxTurns })).finalOutput);

for (const { name, spending } of dataOf(await governor.call('list_delegations', {})).children) {
  for (const { network, settled, held } of spending)
    console.log(`${name} on ${network}: ${settled} atomic USDC settled, ${held} held`);
}
