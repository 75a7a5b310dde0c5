import { onTestFinished } from 'vitest';
import { serve } from '../../src/main/shells/server/serve.ts';
import { startScene } from './faults.ts';
import { ROOMY } from './governor.ts';

/** Devnet with roomy caps, a permit for the scripted seller's origin, and Governor's HTTP server. */
export async function startPayScene(options = {}) {
  const scene = await startScene(options);
  const { governor, asOperator, agent, seller } = scene;
  await governor.must('set_policy', { network: 'devnet', ...ROOMY }, asOperator);
  await governor.must('remove_service', { network: 'devnet', service_id: 'seller' }, asOperator);
  const session = await agent.session({ network: 'devnet' });

  let permits = 0;
  const permit = (url: string) =>
    governor.must(
      'add_permit',
      {
        permit_id: `permit-${++permits}`,
        network: 'devnet',
        match: new URL(url).origin,
        max_amount: '100000',
      },
      asOperator,
    );
  await permit(seller.url);

  /** `fetch`, through the /pay of a Governor that has this agent. */
  async function payThrough(by = governor) {
    const server = await serve(by, { port: 0 });
    onTestFinished(() => server.close());
    const pay = (url = seller.url, { headers, ...init }: any = {}) =>
      fetch(`${server.url}/pay/${url}`, { ...init, headers: { 'governor-token': agent.token, ...headers } });
    return { url: server.url, pay };
  }

  /** A reply does not wait for its outcome to be stored. */
  const purchases = async (by = governor) => (await by.must('list_purchases')).attempts;
  return { ...scene, ...(await payThrough()), session, permit, payThrough, purchases };
}
