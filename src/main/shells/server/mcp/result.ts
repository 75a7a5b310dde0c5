import {
  type AudioContent,
  type CallToolResult,
  type ContentBlock,
  type ImageContent,
  isSpecType,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { Reply } from '../../../../shared/reply.ts';
import { isUpstreamTool } from '../../../features/gateway/separator.ts';

const toolOutput = z.looseObject({ output: z.looseObject({ content: z.array(z.unknown()) }) });

const isMedia = (block: unknown): block is ImageContent | AudioContent =>
  isSpecType.ImageContent(block) || isSpecType.AudioContent(block);

/** The text is for clients that do not show a model the structured content. */
function resultWith(reply: Reply, media: ContentBlock[] = []): CallToolResult {
  const content = [{ type: 'text' as const, text: JSON.stringify(reply) }, ...media];
  return { content, structuredContent: reply, isError: !reply.ok };
}

/** An upstream tool's images and audio become content blocks after the text, where a model can see them. */
export function resultOf(tool: string, reply: Reply): CallToolResult {
  const data = isUpstreamTool(tool) && toolOutput.safeParse(reply.data).data;
  if (!data) return resultWith(reply);
  const blocks = data.output.content;
  const content = blocks.map((block) =>
    isMedia(block) ? { type: block.type, mimeType: block.mimeType } : block,
  );
  return resultWith(
    { ...reply, data: { ...data, output: { ...data.output, content } } },
    blocks.filter(isMedia),
  );
}
