import { z } from 'zod';
import { amountText, positiveAmount } from '../../../shared/amount.ts';
import { invalid } from '../../../shared/errors.ts';
import { identifier, jsonObject } from '../../../shared/fields.ts';
import { withFloats } from '../../../shared/json.ts';
import { type ChainNetwork, chainNetworkName } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import { listApproved, serviceFrom } from '../../core/gate/catalogue.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { payeeOn } from '../../payments/families.ts';
import { pathParametersOf, schemaWithPath } from '../../payments/x402/endpoint-template.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { BUILT_IN_PRODUCTS } from '../vendor/demo-products.ts';
import { freeName } from './names.ts';
import { catalogueView, method, viewForOperator } from './service-views.ts';
import { warningsField, warningsFor } from './warnings.ts';

const operation = operationNeeding<{ ledger: Ledger }>();

const sellerFields = {
  network: chainNetworkName.optional().describe('By default, the first that is on and can pay the seller'),
  url: z
    .string()
    .max(4000)
    .describe('The URL that answers 402. Its path may have parameters, as in /firms/{id}'),
  method: method.optional().describe('GET is tried and then POST, unless this says'),
  input: jsonObject
    .optional()
    .describe('A sample request, for a seller that checks its input before it quotes'),
};

const approvalInput = z.strictObject({
  service_id: identifier
    .optional()
    .describe('The name by which agents will buy it; by default from its path'),
  ...sellerFields,
  pay_to: z.string().trim().max(64).optional().describe('The address that may be paid'),
  other_payees: z
    .array(z.string().trim().max(64))
    .max(4)
    .optional()
    .describe('Its addresses on other kinds of chain. With pay_to, none unless given'),
  max_amount: positiveAmount.optional().describe('The most that one call may cost, in atomic USDC'),
  description: z.string().max(1000).optional().describe('What agents are told about it'),
  input_schema: jsonObject.nullish().describe("A JSON Schema that an agent's input must fit"),
});

const isBuiltIn = (network: ChainNetwork, serviceId: string) =>
  network === 'local' && BUILT_IN_PRODUCTS.some(({ id }) => `vendor-${id}` === serviceId);

/** What the operator gave, with the rest from the seller's quote. A whole approval contacts nobody. */
async function completeTerms(ledger: Ledger, given: z.output<typeof approvalInput>) {
  const { network, method, pay_to, max_amount, description, input_schema } = given;
  const payTo = pay_to === undefined ? undefined : payeeOn(network ?? 'mainnet', pay_to);
  const others = given.other_payees?.map((payee) => payeeOn(network ?? 'mainnet', payee));
  if (network && method && payTo && max_amount) {
    const optional = {
      other_payees: others ?? [],
      description: description ?? '',
      input_schema: input_schema ?? null,
    };
    return { network, method, pay_to: payTo, max_amount, ...optional, price: max_amount, warnings: [] };
  }
  const { inspect } = await import('./inspection.ts');
  const seller = await inspect(ledger, { ...given, payTo });
  const isTooLow = max_amount !== undefined && max_amount < seller.amount;
  return {
    network: seller.network,
    method: seller.endpoint.method,
    pay_to: seller.payTo,
    other_payees: others ?? seller.otherPayees,
    max_amount: max_amount ?? seller.amount,
    description: description ?? seller.description,
    input_schema: input_schema === undefined ? seller.inputSchema : input_schema,
    price: seller.amount,
    warnings: [
      ...seller.warnings,
      ...(isTooLow ? ['It now asks more than max_amount, so it will be refused.'] : []),
    ],
  };
}

/** Approving the same request again keeps its name, and another request never takes that name. */
async function nameFor(ledger: Ledger, network: ChainNetwork, url: string, method: string): Promise<string> {
  const services = await listApproved(ledger, network);
  const same = services.find(({ endpoint }) => endpoint?.url === url && endpoint.method === method);
  const { origin, hostname, pathname } = new URL(url);
  const isFixed = (segment: string) =>
    segment !== '' && pathParametersOf(`${origin}/${segment}`).length === 0;
  const last = pathname.split('/').findLast(isFixed);
  const isTaken = (name: string) => isBuiltIn(network, name) || services.some(({ id }) => id === name);
  return same?.id ?? freeName(last ? [last, `${hostname} ${last}`] : [hostname], isTaken);
}

export const approvalOperations = [
  operation({
    name: 'inspect_seller',
    description:
      "Fetches a seller's quote and gives its price, payee and network. Pays and approves nothing.",
    roles: ['operator'],
    effect: 'read',
    command: 'service inspect [network] <url>',
    input: z.strictObject(sellerFields),
    output: z.object({
      service_id: z.string().describe('The name that approve_service would give it'),
      network: chainNetworkName,
      url: z.string(),
      method,
      pay_to: z.string(),
      other_payees: z.array(z.string()).describe('Its addresses on other kinds of chain'),
      max_amount: amountText.describe('The price that it asks now'),
      description: z.string().describe("The seller's own words"),
      input_schema: jsonObject.nullable(),
      mime_type: z.string().nullable(),
      x402_version: z.int(),
      warnings: warningsField,
    }),
    async run(query, { ledger }) {
      const { inspect } = await import('./inspection.ts');
      const { network, endpoint, amount, payTo, ...seller } = await inspect(ledger, query);
      return ok({
        service_id: await nameFor(ledger, network, endpoint.url, endpoint.method),
        network,
        url: endpoint.url,
        method: endpoint.method,
        pay_to: payTo,
        other_payees: seller.otherPayees,
        max_amount: amount.toString(),
        description: seller.description,
        input_schema: seller.inputSchema,
        mime_type: seller.mimeType,
        x402_version: seller.x402Version,
        warnings: [
          ...(await warningsFor(ledger, { network, price: amount, pay_to: payTo })),
          ...seller.warnings,
        ],
      });
    },
  }),

  operation({
    name: 'approve_service',
    description:
      "Lets agents buy one request from an x402 seller by name. The method, payee, price, description and schema come from the seller's quote, unless you give them. It replaces an approval of the same id.",
    roles: ['operator'],
    effect: 'write',
    command: 'service approve [network] [service_id] <url>',
    input: approvalInput,
    output: catalogueView.extend({ warnings: warningsField }),
    async run(given, { ledger }, { seal }) {
      const [{ endpointFor }, { compileInputSchema }] = await Promise.all([
        import('../../payments/x402/endpoint.ts'),
        import('../../payments/x402/input-schema.ts'),
      ]);
      const { url, allowPrivate } = endpointFor(given.url, 'GET');
      const { price, warnings, ...terms } = await completeTerms(ledger, given);
      const service_id = given.service_id ?? (await nameFor(ledger, terms.network, url, terms.method));
      if (isBuiltIn(terms.network, service_id))
        throw invalid(`service_id "${service_id}" is built in. Choose another.`);
      const schema = schemaWithPath(terms.input_schema, url);
      if (schema) compileInputSchema(schema);

      const data = {
        service_id,
        ...terms,
        url,
        allow_private: allowPrivate,
        input_schema: withFloats(schema),
      };
      await ledger.approveService(data, seal);
      const setupWarnings = await warningsFor(ledger, { ...terms, price });
      return ok({ ...viewForOperator(serviceFrom(data), false), warnings: [...setupWarnings, ...warnings] });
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
    async run(data, { ledger }, { seal }) {
      await ledger.removeServices({ services: [data] }, seal);
      return ok(data);
    },
  }),
];
