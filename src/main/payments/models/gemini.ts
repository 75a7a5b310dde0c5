// Gemini's generateContent.
import { invalid } from '../../../shared/errors.ts';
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
  refuseFields,
  reportOf,
  requiredCount,
  textOrNull,
  tierOf,
  unbounded,
  unboundedTool,
} from './format.ts';

const STANDARD_TIERS = ['standard', 'unspecified', 'service_tier_unspecified'];

/** A stored cache may hide tools. */
const UNBOUNDED = ['cachedContent', 'cacheControl'];
const UNBOUNDED_IN_CONFIG = ['imageConfig', 'routingConfig', 'speechConfig'];

/** Google reads `max_output_tokens` as `maxOutputTokens`, so a request is checked in one spelling. */
function inCamelCase(value: unknown): Json {
  if (Array.isArray(value)) throw invalid('A list was sent where Gemini takes an object.');
  const fields = Object.entries(objectOf(value)).map(([name, field]): [string, unknown] => [
    name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
    field,
  ]);
  const spelled = Object.fromEntries(fields);
  if (Object.keys(spelled).length < fields.length) throw invalid('A field was given in two spellings.');
  return spelled;
}

function readParts(prompt: Prompt, parts: unknown): void {
  for (const { inlineData, fileData, functionResponse } of itemsOf(parts).map(inCamelCase)) {
    const { mimeType, data } = inCamelCase(inlineData);
    if (/^image\/(png|jpeg|webp|hei[cf])$/.test(textOrNull(mimeType) ?? '')) addImage(prompt, data);
    else if (isSet(inlineData) || isSet(fileData)) addUnmeasured(prompt);
    readParts(prompt, objectOf(functionResponse).parts);
  }
}

const audioIn = (details: unknown) =>
  optionalCount(itemsOf(details).find(({ modality }) => modality === 'AUDIO')?.tokenCount);

export const generateContent: Format = {
  readRequest(sent, { model, isStream = false }) {
    const body = inCamelCase(sent);
    const config = inCamelCase(body.generationConfig);
    refuseFields(body, UNBOUNDED);
    refuseFields(config, UNBOUNDED_IN_CONFIG);
    if ([config.responseModalities ?? []].flat().some((kind) => textOrNull(kind)?.toUpperCase() !== 'TEXT'))
      throw unbounded('"responseModalities" other than text');
    for (const tool of itemsOf(body.tools).map(inCamelCase)) {
      const own = Object.keys(tool).find((name) => name !== 'functionDeclarations' && isSet(tool[name]));
      if (own !== undefined) throw unboundedTool(own);
    }

    const prompt = newPrompt();
    for (const { parts } of [...itemsOf(body.systemInstruction), ...itemsOf(body.contents)])
      readParts(prompt, parts);
    if (isSet(body.continuationToken)) addUnmeasured(prompt);
    return {
      model: modelNamed(model),
      tier: tierOf(body.serviceTier, STANDARD_TIERS),
      isStream,
      prompt,
      output: {
        limit: countIn(config, 'maxOutputTokens'),
        least: 1,
        replies: countIn(config, 'candidateCount') ?? 1,
      },
      bodyWith: (maxOutputTokens) => ({ ...body, generationConfig: { ...config, maxOutputTokens } }),
    };
  },

  /** Each chunk of a stream has the totals so far. */
  readUsage({ usageMetadata: usage, candidates, modelVersion }, before) {
    if (!isObject(usage)) return null;
    const [cached, cached_audio] = [
      optionalCount(usage.cachedContentTokenCount),
      audioIn(usage.cacheTokensDetails),
    ];
    const audio = Math.max(0, audioIn(usage.promptTokensDetails) - cached_audio);
    const all = requiredCount(usage.promptTokenCount) + optionalCount(usage.toolUsePromptTokenCount);
    return reportOf(
      {
        input: Math.max(0, all - cached - audio),
        cache_read: Math.max(0, cached - cached_audio),
        audio,
        cached_audio,
        output: optionalCount(usage.candidatesTokenCount) + optionalCount(usage.thoughtsTokenCount),
      },
      {
        model: textOrNull(modelVersion) ?? before?.model ?? null,
        tier: tierOf(usage.serviceTier, STANDARD_TIERS),
        isFinal: itemsOf(candidates).every(({ finishReason }) => isSet(finishReason)),
      },
    );
  },
};
