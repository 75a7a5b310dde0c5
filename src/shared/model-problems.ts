// What has stopped a model call, and only the operator can cure.
import { z } from 'zod';

export const problemSchema = z.object({
  code: z.enum([
    'MODEL_NOT_PRICED',
    'MODEL_FIELD_UNKNOWN',
    'PROVIDER_NOT_GRANTED',
    'MODEL_OVER_HOLD',
    'MODEL_REPLY_CUT',
    'VAULT_LOCKED',
    'PROVIDER_KEY_REJECTED',
  ]),
  /** The model, field or agent that it concerns. Empty if it concerns the key. */
  about: z.string(),
});
export type Problem = z.output<typeof problemSchema>;

export function problemInWords(
  provider_id: string,
  { code, about }: Problem,
): { title: string; body: string } {
  switch (code) {
    case 'MODEL_NOT_PRICED':
      return {
        title: `A model at ${provider_id} has no known price`,
        body: `Calls to ${about} are refused until you give its price.`,
      };
    case 'MODEL_FIELD_UNKNOWN':
      return {
        title: `A request to ${provider_id} has an unknown field`,
        body: `Calls with "${about}" are refused. If it adds nothing to their cost, make it one of the provider's extra fields.`,
      };
    case 'PROVIDER_NOT_GRANTED':
      return {
        title: `${about} may not use ${provider_id}`,
        body: 'Its model calls are refused until you grant it that provider.',
      };
    case 'MODEL_OVER_HOLD':
      return {
        title: `A call to ${provider_id} cost more than its hold`,
        body: `A call to ${about} was billed for more than it was allowed. All of it is counted, so a budget may have been passed.`,
      };
    case 'MODEL_REPLY_CUT':
      return {
        title: `A reply to ${about} was cut short`,
        body: 'Its limits could not afford a longer one. Some clients stop there, so it may need more to go on.',
      };
    case 'VAULT_LOCKED':
      return {
        title: `The key of ${provider_id} is locked`,
        body: 'Model calls are refused until you unlock Governor.',
      };
    case 'PROVIDER_KEY_REJECTED':
      return {
        title: `The key of ${provider_id} does not work`,
        body: 'Model calls fail until you give it a new key.',
      };
  }
}
