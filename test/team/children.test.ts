import { join } from 'node:path';
import { expect, test } from 'vitest';
import { post, startServe } from '../support/cli.ts';
import { PASSPHRASE, ROOMY } from '../support/governor.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { newTeamDatabase, openInstance } from '../support/team.ts';

const PRICE = 2000;

test('200 children that buy at once on two instances pass no budget at any level', async () => {
  const env = { GOVERNOR_DATABASE_URL: newTeamDatabase() };
  const apps = await Promise.all([1, 2].map(() => startServe(join(scratchDirectory(), 'data'), [], { env })));
  const operator = await openInstance(env.GOVERNOR_DATABASE_URL);
  await operator.must('set_policy', ROOMY);
  const root = await operator.addAgent('night', { budget: String(101 * PRICE + 1), networks: ['sandbox'] });
  await operator.must('set_passphrase', { new_passphrase: PASSPHRASE });

  let calls = 0;
  const call = (token, name, input) => post(apps[calls++ % 2].url, token, name, input);
  const childrenOf = (parent, count, purchasesOf) =>
    Promise.all(
      Array.from({ length: count }, async (_, index) => {
        const input = { name: `${parent.name}-${index}`, amount: String(purchasesOf(index) * PRICE + 1) };
        return (await call(parent.token, 'delegate_budget', input)).data;
      }),
    );
  // Every level promises more than the one above it has.
  const teams = await childrenOf(root, 10, (index) => (index < 5 ? 3 : 30));
  const workers = (await Promise.all(teams.map((team) => childrenOf(team, 20, () => 1)))).flat();
  await Promise.all(
    workers.map(({ token, name }) => call(token, 'start_session', { session_id: name, task: 'Buy' })),
  );

  const replies = await Promise.all(
    workers.flatMap(({ token, name }) =>
      ['One.', 'Two.'].map((text) =>
        call(token, 'purchase_service', { session_id: name, service_id: 'summary', text }),
      ),
    ),
  );
  expect(new Set(replies.map(({ code }) => code))).toEqual(new Set(['SETTLED', 'BUDGET_EXCEEDED']));
  const paid = replies.filter(({ ok }) => ok).map(({ data }) => `${data.agent_id}-`);
  expect(paid).toHaveLength(101);

  const { agents } = await operator.must('list_agents', { limit: 1000 });
  expect(agents).toHaveLength(211);
  for (const { name, budget, spending } of agents) {
    const spent = paid.filter((buyer) => buyer.startsWith(`${name}-`)).length * PRICE;
    expect(spending, name).toMatchObject([{ settled: String(spent), held: '0' }]);
    expect(spent, name).toBeLessThanOrEqual(Number(budget));
  }
  await operator.must('verify_audit');
});
