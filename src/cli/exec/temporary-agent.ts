// An agent that lives as long as one command. It is a child of the caller's agent, or else one that the operator adds.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Input, OperationName, Output } from '../../client/client.ts';
import { formatUsdc } from '../../shared/amount.ts';
import { errorOf, invalid, messageOf } from '../../shared/errors.ts';
import { duration, timeText } from '../../shared/fields.ts';
import type { ApiName } from '../../shared/model-calls.ts';
import { providerFor, type ProviderRef, SUBSCRIPTION_NOTE } from '../../shared/model-clients.ts';
import { type Network, NETWORKS } from '../../shared/networks.ts';
import { count } from '../../shared/words.ts';
import type { Address } from '../agent-address.ts';
import { agentCaller, findGovernor } from '../agent-access.ts';
import type { Invocation } from '../invocation.ts';
import { printProblem } from '../terminal.ts';
import type { ModelAccess } from './environment.ts';
import type { Terms } from './terms.ts';

/** Disposing of it ends its token, and says what it spent. */
export interface TemporaryAgent extends ModelAccess, AsyncDisposable {
  /** The network of a session that names none. Unknown for a child. */
  network?: Network;
}

/** A call whose caller has left goes on to its usage, which is worth a short wait. */
const SETTLING_TRIES = 15;
const SETTLING_PAUSE_MS = 200;

type Revoke = () => Promise<Pick<Output<'revoke_agent'>, 'spending'>>;

/** `revoke` can be repeated, and gives the spending each time. */
async function summary(name: string, budget: string | undefined, revoke: Revoke): Promise<string> {
  let { spending } = await revoke();
  for (let tries = 0; tries < SETTLING_TRIES && spending.some(({ held }) => held !== '0'); tries++) {
    await sleep(SETTLING_PAUSE_MS);
    ({ spending } = await revoke());
  }
  const of = budget === undefined ? '' : ` of ${formatUsdc(budget)}`;
  const lines = spending
    .filter(({ settled, held, model_calls }) => settled !== '0' || held !== '0' || model_calls > 0)
    .map(({ network, settled, held, model_settled, model_calls }) => {
      const parts = `${formatUsdc(model_settled)} on ${count(model_calls, 'model call')} and ${formatUsdc(BigInt(settled) - BigInt(model_settled))} from the wallet`;
      const open = held === '0' ? '' : ` ${formatUsdc(held)} is still held.`;
      return `${name} spent ${formatUsdc(settled)}${of} USDC on ${network}: ${parts}.${open}`;
    });
  return `${lines.join(' ') || `${name} spent nothing through Governor.`} Its token has ended.`;
}

const endWithSummary = (name: string, terms: Terms, revoke: Revoke) => async () => {
  const notEnded = (error: unknown) =>
    `The token of ${name} could not be ended, and expires ${terms.for} after its start. ${messageOf(error)}`;
  printProblem(await summary(name, terms.budget, revoke).catch(notEnded));
};

/** `api` is the one that the command is known to speak, if any. */
export function warnIfUnmetered({ providers }: TemporaryAgent, api: ApiName | undefined): void {
  if (api ? providerFor(api, providers) : providers.length > 0) return;
  printProblem(
    `There is no ${api ?? 'model'} provider for it, so its model calls are outside the budget. See \`governor provider add\`. ${SUBSCRIPTION_NOTE}`,
  );
}

function chosen<Provider extends ProviderRef>(providers: Provider[], typed: string | undefined): Provider[] {
  const names = typed?.split(',').flatMap((name) => name.trim() || []);
  return (
    names?.map((name) => {
      const provider = providers.find(({ provider_id }) => provider_id === name);
      if (provider) return provider;
      throw invalid(`--providers: there is no provider "${name}" to use. See \`governor provider list\`.`);
    }) ?? providers
  );
}

async function asChild(parent: Address, name: string, terms: Terms, forMs: number): Promise<TemporaryAgent> {
  if (terms.network || terms.raisePolicy)
    throw invalid(
      "GOVERNOR_TOKEN is set, so the command runs as that agent's child, which cannot have --network or --raise-policy.",
    );
  const ask = agentCaller(parent);
  const { providers, spendable } = await ask('get_model_access', {});
  const offered = chosen(providers, terms.providers);
  const budget = terms.budget ?? spendable;
  if (budget === '0')
    throw errorOf({
      code: 'BUDGET_EXCEEDED',
      message: 'The agent of GOVERNOR_TOKEN has nothing left to spend.',
    });
  const { token } = await ask('delegate_budget', {
    name,
    amount: budget,
    expires_at: timeText(Date.now() + forMs),
  });
  const end = endWithSummary(name, { ...terms, budget }, () => ask('revoke_delegation', { name }));
  return { url: parent.url, token, isTemporary: true, providers: offered, [Symbol.asyncDispose]: end };
}

async function asOperator(name: string, terms: Terms, invocation: Invocation): Promise<TemporaryAgent> {
  const { dataDir, network: usual } = invocation.settings();
  const { url } = findGovernor(dataDir);
  // An interrupted command must still end its token.
  const { signal } = new AbortController();
  async function call<Name extends OperationName>(operation: Name, input: Input<Name>) {
    const reply = await invocation.call(operation, input, { signal });
    if (!reply.ok) throw errorOf(reply);
    return reply.data;
  }

  const named = chosen((await call('list_providers', {})).providers, terms.providers);
  // A budget is a total on each network, so the agent gets only one.
  const network =
    terms.network ?? NETWORKS.findLast((one) => named.some((provider) => provider.network === one)) ?? usual;
  const providers = named.filter((provider) => provider.network === network);
  if (terms.providers !== undefined && providers.length < named.length)
    throw invalid(`--providers: they must all be on ${network}.`);
  const { token, binding_caps, raised_caps } = await call('add_agent', {
    name,
    budget: terms.budget,
    for: terms.for,
    networks: [network],
    providers: providers.map(({ provider_id }) => provider_id),
    raise_policy: terms.raisePolicy,
  });
  for (const { cap, needed } of raised_caps)
    printProblem(`The ${network} policy's ${cap} is now ${formatUsdc(needed)} USDC, for every agent.`);
  // The other caps bind only purchases from sellers, and Needs you names one that does.
  for (const { cap, amount: most } of binding_caps.filter((one) => one.cap.startsWith('wallet_')))
    printProblem(
      `The ${network} policy's ${cap} of ${formatUsdc(most)} USDC may stop it before its budget does. --raise-policy raises that.`,
    );
  const end = endWithSummary(name, terms, () => call('revoke_agent', { name }));
  return { url, token, isTemporary: true, providers, network, [Symbol.asyncDispose]: end };
}

export function addTemporaryAgent(
  prefix: string,
  parent: Address | null,
  terms: Terms,
  invocation: Invocation,
) {
  const lifetime = duration.safeParse(terms.for);
  if (!lifetime.success) throw invalid(`--for ${lifetime.error.issues[0]?.message}.`);
  const name = `${prefix}-${randomBytes(4).toString('hex')}`;
  return parent ? asChild(parent, name, terms, lifetime.data) : asOperator(name, terms, invocation);
}
