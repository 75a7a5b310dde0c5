// OpenAI's Chat Completions, Responses and embeddings, which many other servers speak too.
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

const STANDARD_TIERS = ['auto', 'default', 'on_demand'];
const TEXT_PARTS = new Set<unknown>(['text', 'input_text', 'output_text', 'refusal', 'encrypted_content']);

/** Tools that the client runs, so that each use of one is a new request. */
const CLIENT_TOOLS = new Set<unknown>([
  'function',
  'custom',
  'local_shell',
  'apply_patch',
  'computer',
  'computer_use_preview',
]);

/** Items of a conversation that are billed as no more than their text. */
const TEXT_ITEMS =
  /^(message|agent_message|compaction|additional_tools|configuration_update|current_time_reminder|tool_search_(call|output)|(function|custom_tool|local_shell|shell|apply_patch|computer)_call(_output)?)$/;

const SHARED_FIELDS = `metadata model moderation parallel_tool_calls prompt_cache_key prompt_cache_options
  prompt_cache_retention safety_identifier service_tier store stream stream_options temperature tool_choice tools
  top_logprobs top_p user`;

/** The last line of each list belongs to other servers, where some fields buy searches, other models or more output. */
const CHAT_FIELDS = fieldsOf({
  bounded: `${SHARED_FIELDS} frequency_penalty function_call functions logit_bias logprobs max_completion_tokens
    max_tokens messages modalities n presence_penalty reasoning_effort response_format seed stop verbosity
    include_reasoning min_p random_seed reasoning_format repeat_penalty repetition_penalty top_a top_k`,
  unbounded: `audio prediction web_search_options
    best_of max_new_tokens models n_predict plugins search_parameters`,
});
const RESPONSES_FIELDS = fieldsOf({
  bounded: `${SHARED_FIELDS} access_programs client_metadata conversation include input instructions max_output_tokens
    max_tool_calls previous_response_id reasoning storage_routing text truncation`,
  unbounded: 'background background_options context_management image multi_agent prompt',
});
const EMBEDDINGS_FIELDS = fieldsOf({ bounded: 'dimensions encoding_format input input_type model user' });

/** OpenAI's reasoning models refuse `max_tokens`, and many other servers ignore `max_completion_tokens`. */
const OPENAI_MODEL = /^(ft:)?(gpt-(?!oss)|chatgpt|codex|o\d)/;

function checkTools(tools: unknown): void {
  for (const tool of itemsOf(tools)) {
    const { type } = tool;
    if (type === 'namespace') checkTools(tool.tools);
    else if (type === 'shell' && objectOf(tool.environment).type === 'local') continue;
    else if (type === 'tool_search' && tool.execution === 'client') continue;
    else if (!CLIENT_TOOLS.has(type)) throw unboundedTool(type);
  }
}

function checkCache(options: unknown): void {
  if (objectOf(options).ttl === '12h') throw unbounded('a prompt cache that lasts 12 hours');
}

function readParts(prompt: Prompt, parts: unknown): void {
  for (const { type, image_url, prompt_cache_breakpoint } of itemsOf(parts)) {
    checkCache(prompt_cache_breakpoint);
    if (type === 'image_url') addImage(prompt, objectOf(image_url).url);
    else if (type === 'input_image' || type === 'computer_screenshot') addImage(prompt, image_url);
    else if (!TEXT_PARTS.has(type)) addUnmeasured(prompt);
  }
}

function readItem(prompt: Prompt, item: Json): void {
  // An item with neither a type nor a role refers to a stored one.
  const type = textOrNull(item.type) ?? (isSet(item.role) ? 'message' : 'item_reference');
  if (type === 'compaction_trigger' || type === 'reasoning_deadline') throw unbounded(`a "${type}" item`);
  if (type === 'configuration_update') {
    checkReasoning(item.reasoning);
    if (isSet(item.tools)) throw unbounded('a change of tools in a "configuration_update" item');
  }
  checkTools(item.tools);
  if (type === 'reasoning' ? !isSet(item.encrypted_content) : !TEXT_ITEMS.test(type)) addUnmeasured(prompt);
  else if (type === 'message') readParts(prompt, item.content);
  else if (type !== 'shell_call_output') readParts(prompt, item.output);
}

function checkReasoning(reasoning: unknown): void {
  const { mode, experimental } = objectOf(reasoning);
  if (isSet(mode) && mode !== 'standard') throw unbounded('"reasoning.mode"');
  if (isSet(experimental)) throw unbounded('"reasoning.experimental"');
}

function common(body: Json) {
  checkTools(body.tools);
  checkCache(body.prompt_cache_options);
  return {
    model: modelNamed(body.model),
    tier: tierOf(body.service_tier, STANDARD_TIERS),
    isStream: isSet(body.stream),
    prompt: newPrompt('cache_write'),
  };
}

/** "auto" follows the project's settings at OpenAI, which may name a dearer tier. */
const pinned = (body: Json, pinsTier: boolean) =>
  pinsTier ? { ...body, service_tier: 'default' } : { ...body };

function usageIn(reply: Json, [inputs, outputs]: [string, string], isFinal: boolean) {
  const { usage } = reply;
  if (!isObject(usage)) return null;
  const details = objectOf(usage[`${inputs}_details`]);
  const all = requiredCount(usage[inputs]);
  const parts = {
    cache_read: optionalCount(details.cached_tokens),
    cache_write: optionalCount(details.cache_write_tokens),
    audio: optionalCount(details.audio_tokens),
  };
  const input = Math.max(0, all - parts.cache_read - parts.cache_write - parts.audio);
  // Some servers count reasoning only in the total.
  const output = Math.max(requiredCount(usage[outputs]), optionalCount(usage.total_tokens) - all);
  const served = {
    model: textOrNull(reply.model),
    tier: tierOf(reply.service_tier, STANDARD_TIERS),
    isFinal,
  };
  return reportOf({ ...parts, input, output }, served);
}

const CHAT_COUNTS: [string, string] = ['prompt_tokens', 'completion_tokens'];

export const chatCompletions: Format = {
  readRequest(body, context) {
    checkFields(body, CHAT_FIELDS, context);
    if ([body.modalities ?? []].flat().some((kind) => kind !== 'text'))
      throw unbounded('"modalities" other than text');
    const request = common(body);
    for (const { content, audio } of itemsOf(body.messages)) {
      readParts(request.prompt, content);
      if (isSet(audio)) addUnmeasured(request.prompt);
    }

    const sent = ['max_completion_tokens', 'max_tokens'].filter((name) => countIn(body, name) !== null);
    const limit = sent.length === 0 ? null : Math.min(...sent.map((name) => countIn(body, name) ?? 0));
    const fields =
      sent.length > 0 ? sent : [OPENAI_MODEL.test(request.model) ? 'max_completion_tokens' : 'max_tokens'];
    const options = objectOf(body.stream_options);
    const addsUsage = request.isStream && options.include_usage !== true;
    return {
      ...request,
      output: { limit, least: 1, replies: countIn(body, 'n') ?? 1 },
      bodyWith(tokens, pinsTier) {
        const forwarded: Json = pinned(body, pinsTier);
        for (const name of fields) forwarded[name] = tokens;
        if (addsUsage) forwarded.stream_options = { ...options, include_usage: true };
        return forwarded;
      },
      hides: addsUsage ? ({ choices }) => itemsOf(choices).length === 0 : undefined,
    };
  },

  readUsage: (reply) =>
    usageIn(
      reply,
      CHAT_COUNTS,
      itemsOf(reply.choices).every(({ finish_reason }) => isSet(finish_reason)),
    ),
};

export const responses: Format = {
  readRequest(body, context) {
    checkFields(body, RESPONSES_FIELDS, context);
    checkReasoning(body.reasoning);
    const request = common(body);
    for (const item of itemsOf(body.input)) readItem(request.prompt, item);
    if (isSet(body.previous_response_id) || isSet(body.conversation)) addUnmeasured(request.prompt);
    return {
      ...request,
      output: { limit: countIn(body, 'max_output_tokens'), least: 16, replies: 1 },
      bodyWith: (max_output_tokens, pinsTier) => ({ ...pinned(body, pinsTier), max_output_tokens }),
    };
  },

  readUsage(reply) {
    const isFinal = /^response\.(completed|incomplete|failed)$/.test(textOrNull(reply.type) ?? '');
    return usageIn(
      isObject(reply.response) ? reply.response : reply,
      ['input_tokens', 'output_tokens'],
      isFinal,
    );
  },
};

export const embeddings: Format = {
  readRequest(body, context) {
    checkFields(body, EMBEDDINGS_FIELDS, context);
    const prompt = newPrompt();
    // Text and lists of tokens are measured by their bytes. Other servers take images here too.
    if (itemsOf(body.input).some((item) => !Array.isArray(item))) addUnmeasured(prompt);
    return {
      model: modelNamed(body.model),
      tier: null,
      isStream: false,
      prompt,
      output: null,
      bodyWith: () => body,
    };
  },
  readUsage(reply) {
    const { prompt_tokens, total_tokens } = objectOf(reply.usage);
    const usage = { prompt_tokens: prompt_tokens ?? total_tokens, completion_tokens: 0 };
    return usageIn({ ...reply, usage }, CHAT_COUNTS, true);
  },
};
