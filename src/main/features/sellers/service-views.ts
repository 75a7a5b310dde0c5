import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import type { Service } from '../../../shared/commerce.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';

export const method = z.enum(['GET', 'POST']);

export const serviceView = z.object({
  id: z.string(),
  description: z.string(),
  advertised_amount: amountText.describe('The most that it may cost, in atomic USDC'),
  input_schema: jsonObject.nullable(),
});

/** A seller's URL is for the operator alone: its query may hold a key. */
export const catalogueView = serviceView.extend({
  network: networkName,
  built_in: z.boolean(),
  pay_to: z.string(),
  other_payees: z.array(z.string()).describe('Its addresses on other kinds of chain'),
  url: z.string().nullable(),
  method: method.nullable(),
});

export function viewService(service: Service): z.input<typeof serviceView> {
  const { id, description, maxAmount, inputSchema } = service;
  return { id, description, advertised_amount: maxAmount.toString(), input_schema: inputSchema };
}

export function viewForOperator(service: Service, built_in: boolean): z.input<typeof catalogueView> {
  const { network, payTo, otherPayees = [], endpoint } = service;
  return {
    ...viewService(service),
    network,
    built_in,
    pay_to: payTo,
    other_payees: [...otherPayees],
    url: endpoint?.url ?? null,
    method: endpoint?.method ?? null,
  };
}
