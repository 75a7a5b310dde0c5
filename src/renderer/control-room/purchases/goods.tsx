import { useMutation, useQuery } from '@tanstack/react-query';
import { PICTURE_TYPE } from '../../../shared/commerce.ts';
import { call, dataOf, type Output, saveAs } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Picture } from '../../ui/picture.tsx';
import { SaveOutcome } from '../../ui/save-file.tsx';
import { Loaded } from '../../ui/states.tsx';

const MOST_CHARACTERS = 20_000;
/** Anything else is saved as text or as plain bytes, so that opening a seller's page or script runs nothing. */
const MEDIA =
  /^(?:image|audio|video|application)\/(png|jpeg|gif|webp|avif|wav|ogg|flac|mpeg|mp4|webm|pdf|zip)$/;

type Purchase = Output<'get_purchase'>;

function fileNameOf({ service_id, output_type, output_encoding, output_preview }: Purchase): string {
  const isText = output_encoding === 'json' || output_encoding === 'text' || output_preview !== undefined;
  const extension = output_type === 'audio/mpeg' ? 'mp3' : MEDIA.exec(output_type ?? '')?.[1];
  return `${service_id.replace(/[^\w-]/g, '-')}.${extension ?? (isText ? 'txt' : 'bin')}`;
}

function SaveGoods({ purchase, why }: { purchase: Purchase; why: string }) {
  const save = useMutation({
    mutationFn: () => saveAs('save_goods', { attempt_id: purchase.attempt_id }, fileNameOf(purchase)),
  });
  return (
    <>
      <div className="row">
        <span className="muted">{why}</span>
        <Button small busy={save.isPending} onClick={() => save.mutate()}>
          Save to a file
        </Button>
      </div>
      <SaveOutcome save={save} />
    </>
  );
}

/** Shows text goods as plain text, whatever their media type claims. Other goods can be saved. */
export function Goods({ purchase }: { purchase: Purchase }) {
  const { output, output_encoding, output_type, output_bytes, output_preview, http_status, http_headers } =
    purchase;
  const isBinary = output_encoding === 'base64';
  const whole = typeof output === 'string' ? output : JSON.stringify(output, null, 2);
  const text = output_encoding === null ? output_preview : isBinary ? undefined : whole;
  const more = (text?.length ?? 0) - MOST_CHARACTERS;

  function whySave(): string | null {
    if (output_bytes !== undefined) return `${(output_bytes / 1e6).toFixed(1)} MB in all (${output_type}).`;
    if (isBinary) return whole === '' ? null : `Not text (${output_type}).`;
    return more > 0 ? `It has ${more.toLocaleString()} more characters than are shown.` : null;
  }
  const why = whySave();

  return (
    <div className="stack">
      {http_status !== undefined && (
        <p>
          The seller answered HTTP {http_status}
          {http_headers?.location && `, pointing to ${http_headers.location}`}.
        </p>
      )}
      {why && <SaveGoods purchase={purchase} why={why} />}
      {text && <pre className="quoted">{text.slice(0, MOST_CHARACTERS)}</pre>}
      {isBinary && PICTURE_TYPE.test(output_type ?? '') && <Picture base64={whole} />}
    </div>
  );
}

export function DeliveredGoods({ attempt }: { attempt: Pick<Purchase, 'session_id' | 'attempt_id'> }) {
  const { session_id, attempt_id } = attempt;
  const query = useQuery({
    queryKey: ['goods', attempt_id],
    staleTime: 'static',
    gcTime: 0,
    async queryFn() {
      const reply = await call('get_purchase', { session_id, attempt_id });
      // Goods that were delivered before the payment was confirmed come with a refusal.
      return reply.data && reply.code !== 'GOODS_EXPIRED' ? reply.data : dataOf(reply);
    },
  });
  return <Loaded query={query}>{(purchase) => <Goods purchase={purchase} />}</Loaded>;
}
