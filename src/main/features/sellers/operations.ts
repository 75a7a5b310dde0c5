import { z } from 'zod';
import { amountText, positiveAmount } from '../../../shared/amount.ts';
import type { Service } from '../../../shared/commerce.ts';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { identifier } from '../../../shared/fields.ts';
import { withFloats } from '../../../shared/json.ts';
import { chainNetworkName, chainOn, networkName } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { type AuthorizedCall, operationNeeding } from '../../platform/operations/operation.ts';
import { methodsOn, payeeOn } from '../../payments/families.ts';
import { BUILT_IN_PRODUCTS } from '../vendor/demo-products.ts';
import { serviceFrom, servicesOn } from '../../core/gate/catalogue.ts';
import type { OpenNetwork } from '../../core/gate/payment-network.ts';
import { sessionId } from '../access/session-fields.ts';
import { agentCalling } from '../access/ownership.ts';
import { budgetAndRunway } from '../runway/budget-and-runway.ts';
import { matchRequest } from './matching.ts';
import { permitOperations } from './permit-operations.ts';
import { refusedSellerOperations } from './refused-sellers.ts';

interface Needs {
  ledger: Ledger;
  openNetwork: OpenNetwork;
}

const operation = operationNeeding<Needs>();

const method = z.enum(['GET', 'POST']);
const inputSchema = z.record(z.string(), z.unknown());
const sellerUrl = z.string().max(4000).describe('The URL that answers 402');

const serviceView = z.object({
  id: z.string(),
  description: z.string(),
  advertised_amount: amountText.describe('The most that it may cost, in atomic USDC'),
  input_schema: inputSchema.nullable(),
});

/** A seller's URL is for the operator alone: its query may hold a key. */
const catalogueView = serviceView.extend({
  network: networkName,
  built_in: z.boolean(),
  pay_to: z.string(),
  url: z.string().nullable(),
  method: method.nullable(),
});

const problem = z.string().nullable().describe('Why nothing can be bought on this network now');

function viewService({ id, description, maxAmount, inputSchema }: Service): z.input<typeof serviceView> {
  return { id, description, advertised_amount: maxAmount.toString(), input_schema: inputSchema };
}

function viewForOperator(service: Service, built_in: boolean): z.input<typeof catalogueView> {
  const { network, payTo, endpoint } = service;
  const place = { url: endpoint?.url ?? null, method: endpoint?.method ?? null };
  return { ...viewService(service), network, built_in, pay_to: payTo, ...place };
}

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
  return { services, problem, network, standing: budgetAndRunway(state) };
}

export const sellerOperations = [
  operation({
    name: 'list_services',
    description:
      'Lists the services that this session may buy, with their prices in atomic USDC and their input.',
    roles: ['agent', 'operator'],
    effect: 'read',
    input: z.strictObject({ session_id: sessionId }),
    output: z.object({ services: z.array(serviceView), problem }),
    async run({ session_id }, needs, call) {
      const { services, problem, standing } = await servicesIn(needs, call, session_id);
      return ok({ services: services.map(viewService), problem }, standing);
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
      input: inputSchema.describe("From a GET's query. For a POST, the input is the JSON body"),
      x402_network: z.string(),
    }),
    async run({ session_id, ...request }, needs, call) {
      const { services, problem, network, standing } = await servicesIn(needs, call, session_id);
      const url = new URL(request.url);
      const match = matchRequest(services, url, request.method);
      if (match && network !== 'sandbox') {
        const x402_network = chainOn(network).caip2;
        return ok({ service_id: match.service.id, input: match.input, x402_network }, standing);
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

  operation({
    name: 'inspect_seller',
    description:
      "Fetches a seller's quote and gives its price, payee and network, to confirm with approve_service. Pays nothing.",
    roles: ['operator'],
    effect: 'read',
    command: 'service inspect <network> <url>',
    input: z.strictObject({
      network: chainNetworkName,
      url: sellerUrl,
      method: method.optional().describe('GET is tried and then POST, unless this says'),
    }),
    output: z.object({
      network: chainNetworkName,
      url: z.string(),
      method,
      pay_to: z.string(),
      max_amount: amountText.describe('The price that it asks now'),
      description: z.string().describe("The seller's own words"),
      input_schema: inputSchema.nullable(),
      mime_type: z.string().nullable(),
      x402_version: z.int(),
    }),
    async run({ network, ...query }) {
      const { inspectSeller } = await import('../../payments/x402/inspect-seller.ts');
      const seller = await inspectSeller(query, methodsOn(network));
      return ok({
        network,
        url: seller.endpoint.url,
        method: seller.endpoint.method,
        pay_to: seller.payTo,
        max_amount: seller.amount.toString(),
        description: seller.description,
        input_schema: seller.inputSchema,
        mime_type: seller.mimeType,
        x402_version: seller.x402Version,
      });
    },
  }),

  operation({
    name: 'approve_service',
    description:
      'Lets agents buy from an x402 seller, at this URL, paying this payee, up to this price. It replaces an approval of the same id.',
    roles: ['operator'],
    effect: 'write',
    command: 'service approve <network> <service_id> <url>',
    input: z.strictObject({
      service_id: identifier.describe('The name by which agents will buy it'),
      network: chainNetworkName,
      url: sellerUrl,
      method,
      pay_to: z.string().trim().max(64).describe('The only address that may be paid'),
      max_amount: positiveAmount.describe('The most that one call may cost, in atomic USDC'),
      description: z.string().max(1000).default('').describe('What agents are told about it'),
      input_schema: inputSchema
        .nullable()
        .default(null)
        .describe("A JSON Schema that an agent's input must fit"),
    }),
    output: catalogueView,
    async run(input, { ledger }, { seal }) {
      const [{ endpointFor }, { compileInputSchema }] = await Promise.all([
        import('../../payments/x402/endpoint.ts'),
        import('../../payments/x402/input-schema.ts'),
      ]);
      const pay_to = payeeOn(input.network, input.pay_to);
      if (
        input.network === 'local' &&
        BUILT_IN_PRODUCTS.some(({ id }) => `vendor-${id}` === input.service_id)
      ) {
        throw invalid(`service_id "${input.service_id}" is built in. Choose another.`);
      }
      if (input.input_schema) compileInputSchema(input.input_schema);

      const { url, allowPrivate } = endpointFor(input.url, input.method);
      const data = {
        ...input,
        pay_to,
        url,
        allow_private: allowPrivate,
        input_schema: withFloats(input.input_schema),
      };
      await ledger.approveService(data, seal);
      return ok(viewForOperator(serviceFrom(data), false));
    },
  }),

  operation({
    name: 'remove_service',
    description: 'Withdraws the approval of a seller. Nothing more is signed for it.',
    roles: ['operator'],
    effect: 'write',
    command: 'service remove <network> <service_id>',
    input: z.strictObject({ network: chainNetworkName, service_id: identifier }),
    output: z.object({ network: chainNetworkName, service_id: z.string() }),
    async run(data, { ledger }) {
      await ledger.removeServices({ services: [data] });
      return ok(data);
    },
  }),

  ...permitOperations,
  ...refusedSellerOperations,
];
