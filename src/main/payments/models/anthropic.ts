// Anthropic's Messages.
import { isObject } from '../../../shared/json.ts';
import {
  addImage,
  addUnmeasured,
  countIn,
  type Format,
  isSet,
  itemsOf,
  type Json,
  modelNamed,
  newPrompt,
  objectOf,
  optionalCount,
  type Prompt,
  checkFields,
  fieldsOf,
  reportOf,
  requiredCount,
  textOrNull,
  tierOf,
  unbounded,
  unboundedTool,
} from './format.ts';

const FIELDS = fieldsOf({
  bounded: `cache_control context_management diagnostics inference_geo max_tokens messages metadata model output_config
    output_format server_timeout_minutes service_tier speed stop_sequences stream system temperature thinking
    tool_choice tools top_k top_p`,
  unbounded:
    'billing_policy compaction container fallback_credit_token fallbacks mcp_servers resumption thread',
});

/** Tools that Anthropic defines and the client runs. Their definitions are billed, though the request lacks them. */
const CLIENT_TOOLS = /^(bash|browser_toolset|computer|computer_toolset|memory|text_editor|wait)_\d+$/;
const DEFINITION_TOKENS = 10_000;

const TEXT_BLOCKS =
  /^(text|thinking|redacted_thinking|search_result|tool_(use|result|reference|addition|removal))$/;

const LEAST_THINKING = 1_024;

function readCache(prompt: Prompt, { cache_control }: Json): void {
  if (!isSet(cache_control)) return;
  prompt.mayBe.add((objectOf(cache_control).ttl ?? '5m') === '5m' ? 'cache_write' : 'cache_write_hour');
}

function readTools(prompt: Prompt, tools: unknown): void {
  for (const tool of itemsOf(tools)) {
    readCache(prompt, tool);
    const type = tool.type ?? 'custom';
    if (type === 'custom') continue;
    if (!CLIENT_TOOLS.test(textOrNull(type) ?? '')) throw unboundedTool(type);
    prompt.extraTokens += DEFINITION_TOKENS;
  }
}

function readBlocks(prompt: Prompt, blocks: unknown): void {
  for (const block of itemsOf(blocks)) {
    const [type, source] = [textOrNull(block.type) ?? '', objectOf(block.source)];
    readCache(prompt, block);
    readTools(prompt, objectOf(block.tool).definition);
    readBlocks(prompt, block.content);
    if (type === 'image') addImage(prompt, source.data);
    else if (type === 'document' ? source.type !== 'text' : !TEXT_BLOCKS.test(type)) addUnmeasured(prompt);
  }
}

/** Speed and place change the price as a tier does. */
function tierIn({ speed, service_tier, inference_geo }: Json): string | null {
  const named = [
    tierOf(speed, ['standard']),
    tierOf(service_tier, ['auto', 'standard', 'standard_only']),
    tierOf(inference_geo, ['', 'global', 'not_available']),
  ];
  return named.filter((tier) => tier !== null).join('+') || null;
}

export const messages: Format = {
  readRequest(body, context) {
    checkFields(body, FIELDS, context);
    for (const { type } of itemsOf(objectOf(body.context_management).edits)) {
      if (!textOrNull(type)?.startsWith('clear_')) throw unbounded('compaction in "context_management"');
    }
    const prompt = { ...newPrompt(), widensWindow: /context-\d/i.test(context.betas ?? '') };
    readCache(prompt, body);
    readTools(prompt, body.tools);
    readBlocks(prompt, body.system);
    for (const { content } of itemsOf(body.messages)) readBlocks(prompt, content);

    // A limit of 0 only fills the cache.
    const [limit, thinking] = [
      body.max_tokens === 0 ? 0 : countIn(body, 'max_tokens'),
      objectOf(body.thinking),
    ];
    const budget = countIn(thinking, 'budget_tokens');
    return {
      model: modelNamed(body.model),
      tier: tierIn(body),
      isStream: isSet(body.stream),
      prompt,
      output: { limit, least: budget === null ? 1 : 2 * LEAST_THINKING, replies: 1 },
      bodyWith(max_tokens) {
        if (budget === null || budget < max_tokens || max_tokens === limit) return { ...body, max_tokens };
        // Thinking must stay under the limit, and leave room for an answer.
        const budget_tokens = Math.max(LEAST_THINKING, Math.floor(max_tokens / 2));
        return { ...body, max_tokens, thinking: { ...thinking, budget_tokens } };
      },
    };
  },

  /** A `message_delta` repeats some counts of `message_start`, as totals. Those that it leaves out still stand. */
  readUsage(reply, before) {
    const message = isObject(reply.message) ? reply.message : reply;
    const { usage } = message;
    if (!isObject(usage)) return null;
    const earlier = before?.tokens;
    const written = optionalCount(
      usage.cache_creation_input_tokens ?? (earlier && earlier.cache_write + earlier.cache_write_hour),
    );
    const forHour = optionalCount(
      objectOf(usage.cache_creation).ephemeral_1h_input_tokens ?? earlier?.cache_write_hour,
    );
    return reportOf(
      {
        input: requiredCount(usage.input_tokens ?? earlier?.input),
        cache_read: optionalCount(usage.cache_read_input_tokens ?? earlier?.cache_read),
        cache_write: Math.max(0, written - forHour),
        cache_write_hour: forHour,
        output: requiredCount(usage.output_tokens),
      },
      {
        model: textOrNull(message.model) ?? before?.model ?? null,
        tier: tierIn(usage) ?? before?.tier ?? null,
        isFinal: reply.type === 'message_delta',
      },
    );
  },
};
