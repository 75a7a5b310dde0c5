import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { GovernorError } from '../../../shared/errors.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { chainOn, chainsOn, networkName } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import { servicesOn } from '../../core/gate/catalogue.ts';
import type { OpenNetwork } from '../../core/gate/payment-network.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { familyOf } from '../../payments/families.ts';
import { type AuthorizedCall, operationNeeding } from '../../platform/operations/operation.ts';
import { agentCalling } from '../access/ownership.ts';
import { sessionId } from '../access/session-fields.ts';
import { budgetAndRunway } from '../runway/budget-and-runway.ts';
import { approvalOperations } from './approval-operations.ts';
import { matchRequest } from './matching.ts';
import { permitOperations } from './permit-operations.ts';
import { refusedSellerOperations } from './refused-sellers.ts';
import { catalogueView, method, serviceView, viewForOperator, viewService } from './service-views.ts';

interface Needs {
  ledger: Ledger;
  openNetwork: OpenNetwork;
}

const operation = operationNeeding<Needs>();

const problem = z.string().nullable().describe('Why nothing can be bought on this network now');

/** What a session's agent may buy. */
async function servicesIn(needs: Needs, call: AuthorizedCall, sessionName: string) {
  const state = await needs.ledger.sessionState(sessionName, agentCalling(call));
  const { network, agent_id } = state.session;
  const { builtIn, approved, problem } = await servicesOn(needs, network);
  const refusals = await Promise.all(
    approved.map(({ endpoint }) => needs.ledger.refusalByFeatures(agent_id, endpoint?.url)),
  );
  const reachable = approved.filter((_, index) => !refusals[index]);
  const services = [...builtIn, ...reachable].filter(({ id }) => state.services?.includes(id) ?? true);
  return { services, problem, network, agent_id, budgetStatus: budgetAndRunway(state) };
}

export const sellerOperations = [
  operation({
    name: 'list_services',
    description:
      'Lists the services that this session may buy, with their prices in atomic USDC and their input, and the URLs that it is permitted to buy.',
    roles: ['agent', 'operator'],
    effect: 'read',
    input: z.strictObject({ session_id: sessionId }),
    output: z.object({
      services: z.array(serviceView),
      permits: z.array(z.object({ match: z.string(), max_amount: amountText })).describe('For paid_fetch'),
      problem,
    }),
    async run({ session_id }, needs, call) {
      const { services, problem, network, agent_id, budgetStatus } = await servicesIn(
        needs,
        call,
        session_id,
      );
      const open = await needs.ledger.permitsOpenTo(agent_id, await needs.ledger.lists.permits(network));
      const permits = open.map(({ match, max_amount }) => ({ match, max_amount: max_amount.toString() }));
      return ok({ services: services.map(viewService), permits, problem }, budgetStatus);
    },
  }),

  operation({
    name: 'find_service',
    description:
      'For a URL that answered 402: gives the approved service, and the input with which purchase_service makes that request. Pays nothing.',
    roles: ['agent', 'operator'],
    effect: 'read',
    input: z.strictObject({ session_id: sessionId, url: z.url().max(8000), method }),
    output: z.object({
      service_id: z.string(),
      input: jsonObject.describe("From the path and a GET's query. For a POST, add the JSON body's fields"),
      x402_network: z.string(),
    }),
    async run({ session_id, ...request }, needs, call) {
      const { services, problem, network, budgetStatus } = await servicesIn(needs, call, session_id);
      const url = new URL(request.url);
      const match = matchRequest(services, url, request.method);
      if (match && network !== 'sandbox') {
        const paid = chainsOn(network).find((chain) => familyOf(chain).canonicalAddress(match.service.payTo));
        const x402_network = (paid ?? chainOn(network)).caip2;
        return ok({ service_id: match.service.id, input: match.input, x402_network }, budgetStatus);
      }
      if (problem !== null) throw new GovernorError('PAYMENT_SETUP_REQUIRED', problem);
      throw new GovernorError(
        'UNKNOWN_SERVICE',
        `No service that this agent may buy on ${network} is ${request.method} ${url.origin}${url.pathname} with this query. The operator can add it with: governor service approve`,
      );
    },
  }),

  operation({
    name: 'list_catalogue',
    description: "Lists a network's services, built in and approved.",
    roles: ['operator'],
    effect: 'read',
    command: 'service list [network]',
    input: z.strictObject({ network: networkName.default('sandbox') }),
    output: z.object({ services: z.array(catalogueView), problem }),
    async run({ network }, needs) {
      const { builtIn, approved, problem } = await servicesOn(needs, network);
      const services = [...builtIn, ...approved].map((service) =>
        viewForOperator(service, builtIn.includes(service)),
      );
      return ok({ services, problem });
    },
  }),

  ...approvalOperations,
  ...permitOperations,
  ...refusedSellerOperations,
];
