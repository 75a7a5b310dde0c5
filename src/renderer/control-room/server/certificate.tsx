import { Button } from '../../ui/button.tsx';
import { Setting } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { controlRoom, useRequest } from '../bridge.ts';

/** Returns the certificate that was chosen, if any, and the field to show. */
export function useCertificate() {
  const choice = useRequest(() => controlRoom.chooseCertificate());
  const field = (
    <>
      <Setting actions={<Button onClick={() => choice.mutate()}>Choose a certificate</Button>}>
        <span className="muted">
          {choice.data
            ? 'The chosen certificate will be trusted for this server alone.'
            : 'Only if its certificate is self-signed, or from a private authority.'}
        </span>
      </Setting>
      <ErrorNotice error={choice.error} />
    </>
  );
  return [choice.data ?? undefined, field] as const;
}
