import {
  type AudioContent,
  type CallToolResult,
  type ContentBlock,
  type ImageContent,
  isSpecType,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import { isObject } from '../../../../shared/json.ts';
import { GOODS_PATH } from '../../../../shared/pay-route.ts';
import type { Reply } from '../../../../shared/reply.ts';
import { isUpstreamTool } from '../../../features/gateway/separator.ts';
import { JsonOutput } from '../../../platform/operations/json-output.ts';
import { goodsUri, PART_BYTES } from './goods.ts';

/** The formats and the size that the common models take. */
const IMAGE = /^image\/(png|jpeg|gif|webp)$/;
const MOST_IMAGE_CHARACTERS = 5_000_000;
/** Clients cut a result off at about 25,000 tokens. */
const MOST_OUTPUT_CHARACTERS = 64_000;
const PREVIEW_CHARACTERS = 2_000;

const purchase = z.looseObject({
  attempt_id: z.string(),
  delivered: z.boolean(),
  output: z.unknown(),
  output_type: z.string(),
  output_encoding: z.string().nullable(),
  output_bytes: z.number().optional(),
  output_preview: z.string().optional(),
});

const toolOutput = z.looseObject({ output: z.looseObject({ content: z.array(z.unknown()) }) });

const isMedia = (block: unknown): block is ImageContent | AudioContent =>
  isSpecType.ImageContent(block) || isSpecType.AudioContent(block);

/** The text is for clients that do not show a model the structured content. */
function resultWith(reply: Reply, media: ContentBlock[] = []): CallToolResult {
  const content = [{ type: 'text' as const, text: JSON.stringify(reply) }, ...media];
  return { content, structuredContent: reply, isError: !reply.ok };
}

/** An upstream tool's images and audio become content blocks after the text, where a model can see them. */
function toolResult(reply: Reply, data: z.output<typeof toolOutput>): CallToolResult {
  const blocks = data.output.content;
  const content = blocks.map((block) =>
    isMedia(block) ? { type: block.type, mimeType: block.mimeType } : block,
  );
  return resultWith(
    { ...reply, data: { ...data, output: { ...data.output, content } } },
    blocks.filter(isMedia),
  );
}

/** An image becomes image content, and other large goods a link with a preview. Either leaves `output` null. */
function purchaseResult(reply: Reply, data: z.output<typeof purchase>): CallToolResult {
  const { attempt_id, output, output_type, output_encoding, delivered } = data;
  const isBinary = output_encoding === 'base64';
  const written =
    output instanceof JsonOutput ? output.text : typeof output === 'string' ? output : JSON.stringify(output);
  const isImage = isBinary && IMAGE.test(output_type) && written.length <= MOST_IMAGE_CHARACTERS;
  if (!isImage && data.output_bytes === undefined && written.length <= MOST_OUTPUT_CHARACTERS)
    return resultWith(reply);

  const size = data.output_bytes ?? Buffer.byteLength(written, isBinary ? 'base64' : 'utf8');
  const beginning = output === null ? data.output_preview : isBinary ? undefined : written;
  const shown = {
    ...data,
    output: null,
    output_encoding: null,
    output_bytes: size,
    // A seller's error is not stored, so there is nothing to link to.
    ...(delivered && { output_url: GOODS_PATH + attempt_id }),
    ...(beginning && { output_preview: beginning.slice(0, PREVIEW_CHARACTERS).toWellFormed() }),
  };
  const link: ContentBlock = {
    type: 'resource_link',
    uri: goodsUri(attempt_id),
    name: `goods-${attempt_id}`,
    description: `The whole reply. To read it in parts, add ?offset=0, then ?offset=${PART_BYTES} and so on.`,
    mimeType: output_type,
    size,
  };
  const image: ContentBlock = { type: 'image', data: written, mimeType: output_type };
  return resultWith({ ...reply, data: shown }, isImage ? [image] : delivered ? [link] : []);
}

export function resultOf(tool: string, reply: Reply): CallToolResult {
  const fromTool = isUpstreamTool(tool) && toolOutput.safeParse(reply.data).data;
  if (fromTool) return toolResult(reply, fromTool);
  // A parse that fails is slow, and most replies are not purchases.
  const bought = isObject(reply.data) && 'output' in reply.data && purchase.safeParse(reply.data).data;
  return bought ? purchaseResult(reply, bought) : resultWith(reply);
}
