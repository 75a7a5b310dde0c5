// What has stopped a model call and only the operator can cure. A cap or a guard is not here: its refusal is a purchase's.
import type { Notice } from '../../../shared/notices.ts';
import { routes } from '../../../shared/routes.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { type Problem, type Provider, providersIn } from './providers.ts';

export interface ProblemParts {
  ledger: Ledger;
  keyring: Keyring;
}

/** Those whose cause lasts. A new price or key takes its problem away in the same commit. */
export async function openProblems(
  { ledger, keyring }: ProblemParts,
  provider: Provider,
): Promise<Problem[]> {
  const { provider_id, network, problems } = provider;
  const lasting = problems.map(async ({ code, about }) => {
    if (code === 'VAULT_LOCKED') return !keyring.isUnlocked();
    if (code !== 'PROVIDER_NOT_GRANTED' && code !== 'MODEL_REPLY_CUT') return true;
    const isGone = (await ledger.revokedAmong([about])).length > 0;
    if (isGone || code === 'MODEL_REPLY_CUT') return !isGone;
    return (await ledger.refusalOfProvider(about, provider_id, network))?.code === code;
  });
  const isOpen = await Promise.all(lasting);
  return problems.filter((_problem, index) => isOpen[index]);
}

function wordsFor({ provider_id }: Provider, { code, about }: Problem): Pick<Notice, 'title' | 'body'> {
  switch (code) {
    case 'MODEL_NOT_PRICED':
      return {
        title: `A model of ${provider_id} has no price`,
        body: `Calls to ${about} are refused until you give its price.`,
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

export async function modelNotices(parts: ProblemParts): Promise<Notice[]> {
  const notices = (await providersIn(parts.ledger)).map(async (provider) =>
    (await openProblems(parts, provider)).map((problem): Notice => ({
      id: `model ${provider.provider_id} ${problem.code} ${problem.about}`,
      kind: 'model',
      route: routes.models,
      ...wordsFor(provider, problem),
    })),
  );
  return (await Promise.all(notices)).flat();
}
