// Every buyer meets the same chain, official seller, official facilitator and scenarios.
import '../../src/main/payments/solana/quiet-bigint.ts';
import { formatUsdc } from '../../src/shared/amount.ts';
import { BUYERS, type BuyerName, PRICE } from './buyer.ts';
import { openAccounts, startContender } from './contender.ts';
import { startFront } from './front.ts';
import { startMarket } from './markets.ts';
import { type Scenario, SCENARIOS } from './scenarios.ts';
import { measureSpeed } from './speed.ts';

const [chain, only] = [process.argv[2] === 'base' ? 'base' : 'solana', process.env.PEERS_ONLY] as const;
console.log(`\nOn ${chain}`);

/** A quarter of Base's own, so that the run is short. */
const BASE_BLOCK_MS = 500;

await using cleanup = new AsyncDisposableStack();
const market = await startMarket(cleanup, chain, BASE_BLOCK_MS);
const front = await startFront(cleanup, market.sellerUrl);
const urls = { front: `${front.url}/summary`, direct: `${market.sellerUrl}/summary` };
await openAccounts(market, urls);

const contenders = [];
for (const name of Object.keys(BUYERS) as BuyerName[])
  contenders.push(await startContender(cleanup, name, market, urls));

const span = (values: bigint[], show: (value: bigint) => string) => {
  const sorted = values.toSorted((one, other) => Number(one - other));
  return [...new Set([sorted[0] ?? 0n, sorted.at(-1) ?? 0n])].map(show).join(' to ');
};

async function rowFor(scenario: Scenario, contender: Awaited<ReturnType<typeof startContender>>) {
  const right = BigInt(scenario.rightCount) * PRICE;
  const runs = [];
  for (let round = 0; round < (scenario.rounds ?? 1); round++) {
    const before = await contender.balance();
    const answers = await scenario.run(contender.withBudget(), front);
    runs.push({ paid: before - (await contender.balance()), answers: BigInt(answers) });
  }
  const overpaid = runs.filter(({ paid }) => paid > right).length;
  const faults = [
    overpaid > 0 && `overpaid${runs.length > 1 ? ` in ${overpaid} of ${runs.length} runs` : ''}`,
    runs.some(({ answers }) => answers < scenario.rightCount) && 'went without',
  ];
  return {
    buyer: BUYERS[contender.name].title,
    'paid, USDC': span(
      runs.map(({ paid }) => paid),
      formatUsdc,
    ),
    'right, USDC': formatUsdc(right),
    answers: span(
      runs.map(({ answers }) => answers),
      String,
    ),
    outcome: faults.filter(Boolean).join(', ') || 'right',
  };
}

for (const scenario of only === 'speed' ? [] : SCENARIOS) {
  const rows = [];
  for (const contender of contenders) rows.push(await rowFor(scenario, contender));
  console.log(`\n${scenario.title}`);
  console.table(rows);
}
console.log('\nSpeed, with a budget that stops nothing');
console.table(await measureSpeed(contenders, chain === 'base' ? 4 : 32));
