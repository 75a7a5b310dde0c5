// `npm run bench -- [NAME...]`. Each figure is a ratio within this run: absolute times say more of the machine.
import { cpus } from 'node:os';

const BENCHMARKS: Record<string, [title: string, load: () => Promise<object[] | void>]> = {
  sandbox: [
    'Sandbox purchases against the bare SQLite floor',
    async () => (await import('./sandbox.ts')).sandboxAgainstFloor(),
  ],
  postgres: [
    'Sandbox purchases on PostgreSQL against a transaction for each step',
    async () => (await import('./postgres.ts')).postgresAgainstPlain(),
  ],
  buyer: ["The buyer's CPU for each paid request", async () => (await import('./buyer-cpu.ts')).buyerCpu()],
  'buyer-base': [
    'The same on Base, with each payment in a block of its own',
    async () => (await import('./buyer-cpu.ts')).buyerCpu('base'),
  ],
  'buyer-base-blocks': [
    'The same on Base, with a block every half second',
    async () => (await import('./buyer-cpu.ts')).buyerCpu('base', 500),
  ],
  pay: [
    'A paid request through /pay against @x402/fetch',
    async () => (await import('./pay.ts')).payAgainstFetch(),
  ],
  market: [
    'Paid requests a second: our buyer, vendor and facilitator against the official three',
    async () => (await import('./market.ts')).paidRequests('solana'),
  ],
  'market-base': ['The same on Base', async () => (await import('./market.ts')).paidRequests('base')],
  peers: [
    'The same scenarios on Governor, @x402/fetch and the spend controls of @coinbase/cdp-sdk',
    async () => (await import('./peers/run.ts')).againstPeers(),
  ],
  models: [
    'A model call through Governor, @portkey-ai/gateway and a bare relay',
    async () => (await import('./peers/run.ts')).againstModelGateways(),
  ],
  'public-node': [
    "Ten minutes of purchases through a node with the public endpoints' limits",
    async () => (await import('./public-node.ts')).publicNode(),
  ],
  runway: [
    'A late purchase against an early one, in a session of 10,000',
    async () =>
      Object.entries(await (await import('./runway.ts')).measureRunway()).map(([session, figures]) => ({
        session,
        'early µs': Math.round(figures.earlyMicroseconds),
        'late µs': Math.round(figures.lateMicroseconds),
        ratio: Number(figures.ratio.toFixed(2)),
        'at most': 1.2,
      })),
  ],
  children: [
    'The CPU of a purchase five levels down, against one at the top',
    async () => (await import('./children.ts')).childrenAgainstRoot(),
  ],
  guards: ['Purchases under one guard', async () => (await import('./guards.ts')).guardedPurchases()],
  loop: [
    'Sandbox purchases with the loop on, against off',
    async () => (await import('./loop.ts')).purchasesWithLoop(),
  ],
  triggers: [
    'Checking 100 triggers after a new fact',
    async () => (await import('./loop.ts')).triggersAfterNewFact(),
  ],
  prolog: ['Queries over 100,000 facts', async () => (await import('./prolog.ts')).prologQueries()],
  checks: [
    '100 goals, checked after a new fact that all of them read',
    async () => (await import('./prolog.ts')).incrementalChecks(),
  ],
  governance: [
    'A drift check over 1,000,000 facts against one over 100,000',
    async () => (await import('./governance.ts')).driftChecks(),
  ],
  workflows: [
    'A workflow of 10,000 items against one of 1,000, and against bare purchases',
    async () => (await import('./workflows.ts')).workflowItems(),
  ],
  start: [
    'From launch to the first figure on screen',
    async () => (await import('./app/start.ts')).startTimes(),
  ],
  'first-payment': [
    'The first real payment after a start with 1,000,000 purchases, against none',
    async () => (await import('./first-payment.ts')).firstPayment(),
  ],
  app: ['The app with 1,000,000 journal entries', async () => (await import('./app/use.ts')).appInUse()],
  endurance: [
    'Mixed load with both windows open',
    async () => (await import('./endurance/endurance.ts')).endurance(),
  ],
  commands: [
    'A command, from start to exit, against bare Node',
    async () => (await import('./start-up.ts')).startUp(),
  ],
  mcp: [
    'MCP against a bare server on the same SDK',
    async () => (await import('./mcp.ts')).mcpAgainstBareServer(),
  ],
  abuse: [
    "A quiet agent's purchase and the operator's freeze beside a bad agent, against idle",
    async () => (await import('./abuse/abuse.ts')).abuse(),
  ],
  width: [
    'Every operation on a large data directory, against an empty one',
    async () => (await import('./width/width.ts')).width(),
  ],
};

/** These take many minutes, or gigabytes. */
const ONLY_BY_NAME = ['start', 'first-payment', 'app', 'width', 'endurance', 'public-node', 'abuse'];
const USUAL = Object.keys(BENCHMARKS).filter((name) => !ONLY_BY_NAME.includes(name));

const asked = process.argv.slice(2);
console.log(`Node ${process.version} on ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of asked.length > 0 ? asked : USUAL) {
  const [title, run] = BENCHMARKS[name] ?? [];
  if (!run)
    throw new Error(`There is no benchmark "${name}". There are: ${Object.keys(BENCHMARKS).join(', ')}.`);
  console.log(`\n${title}`);
  const rows = await run();
  if (rows) console.table(rows);
}
