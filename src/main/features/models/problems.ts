// Puts providers' problems under Needs you. A cap or a guard is not here, since its refusal is a purchase's.
import { type Problem, problemInWords } from '../../../shared/model-problems.ts';
import type { Notice } from '../../../shared/notices.ts';
import { routes } from '../../../shared/routes.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { type Provider, providersIn } from './providers.ts';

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
  const checks = problems.map(async ({ code, about }) => {
    if (code === 'VAULT_LOCKED') return !keyring.isUnlocked();
    if (code === 'MODEL_FIELD_UNKNOWN') return !provider.extra_fields.includes(about);
    if (code !== 'PROVIDER_NOT_GRANTED' && code !== 'MODEL_REPLY_CUT') return true;
    const isGone = (await ledger.revokedAmong([about])).length > 0;
    if (isGone || code === 'MODEL_REPLY_CUT') return !isGone;
    return (await ledger.refusalOfProvider(about, provider_id, network))?.code === code;
  });
  const isOpen = await Promise.all(checks);
  return problems.filter((_problem, index) => isOpen[index]);
}

export async function modelNotices(parts: ProblemParts): Promise<Notice[]> {
  const notices = (await providersIn(parts.ledger)).map(async (provider) =>
    (await openProblems(parts, provider)).map((problem): Notice => ({
      id: `model ${provider.provider_id} ${problem.code} ${problem.about}`,
      kind: 'model',
      route: routes.models,
      ...problemInWords(provider.provider_id, problem),
    })),
  );
  return (await Promise.all(notices)).flat();
}
