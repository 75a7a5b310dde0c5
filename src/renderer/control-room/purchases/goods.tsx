import { useQuery } from '@tanstack/react-query';
import { call, dataOf, type Output } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { controlRoom, useRequest } from '../bridge.ts';

const MOST_CHARACTERS = 20_000;

type Purchase = Output<'get_purchase'>;

function SaveOutput({ purchase: { session_id, attempt_id }, why }: { purchase: Purchase; why: string }) {
  const save = useRequest(() => controlRoom.saveOutput({ session_id, attempt_id }));
  return (
    <>
      <div className="row">
        <span className="muted">{why}</span>
        <Button small busy={save.isPending} onClick={() => save.mutate()}>
          Save to a file
        </Button>
      </div>
      {save.data && <output>Saved to {save.data.path}</output>}
      <ErrorNotice error={save.error} />
    </>
  );
}

/** Shows text goods as plain text, whatever their media type claims. Binary goods can only be saved. */
export function Goods({ purchase }: { purchase: Purchase }) {
  const { output, output_encoding, output_type } = purchase;
  if (output_encoding === 'base64')
    return <SaveOutput purchase={purchase} why={`Not text (${output_type}).`} />;
  const text = typeof output === 'string' ? output : JSON.stringify(output, null, 2);
  const more = text.length - MOST_CHARACTERS;
  return (
    <div className="stack">
      <pre className="quoted">{text.slice(0, MOST_CHARACTERS)}</pre>
      {more > 0 && <SaveOutput purchase={purchase} why={`And ${more.toLocaleString()} more characters.`} />}
    </div>
  );
}

export function DeliveredGoods({
  attempt: { session_id, attempt_id },
}: {
  attempt: Pick<Purchase, 'session_id' | 'attempt_id'>;
}) {
  const query = useQuery({
    queryKey: ['goods', attempt_id],
    staleTime: 'static',
    gcTime: 0,
    async queryFn() {
      const reply = await call('get_purchase', { session_id, attempt_id });
      // Goods that were delivered before the payment was confirmed come with a refusal.
      return reply.data ?? dataOf(reply);
    },
  });
  return <Loaded query={query}>{(purchase) => <Goods purchase={purchase} />}</Loaded>;
}
