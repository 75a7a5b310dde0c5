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
  checkFields,
  fieldsOf,
  reportOf,
  requiredCount,
  textOrNull,
  tierOf,
  unbounded,
  unboundedTool,
} from './format.ts';

const STANDARD_TIERS = ['standard', 'unspecified', 'service_tier_unspecified'];

const FIELDS = fieldsOf({
  bounded: `contents continuationToken generationConfig labels safetySettings serviceTier store systemInstruction
    toolConfig tools`,
  // A stored cache may hide tools.
  unbounded: 'cachedContent cacheControl',
});
const CONFIG_FIELDS = fieldsOf({
  bounded: `candidateCount enableEnhancedCivicAnswers frequencyPenalty logprobs maxOutputTokens mediaResolution
    presencePenalty responseJsonSchema responseLogprobs responseMimeType responseModalities responseSchema seed
    stopSequences temperature thinkingConfig topK topP`,
  unbounded: 'imageConfig responseFormat routingConfig speechConfig',
});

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
    readParts(prompt, inCamelCase(functionResponse).parts);
  }
}

const audioIn = (details: unknown) =>
  optionalCount(itemsOf(details).find(({ modality }) => modality === 'AUDIO')?.tokenCount);

export const generateContent: Format = {
  readRequest(sent, context) {
    const { model, isStream = false } = context;
    const body = inCamelCase(sent);
    const config = inCamelCase(body.generationConfig);
    checkFields(body, FIELDS, context);
    checkFields(config, CONFIG_FIELDS, context);
    if ([config.responseModalities ?? []].flat().some((kind) => textOrNull(kind)?.toUpperCase() !== 'TEXT'))
      throw unbounded('"responseModalities" other than text');
    for (const tool of itemsOf(body.tools).map(inCamelCase)) {
      const own = Object.keys(tool).find((name) => name !== 'functionDeclarations' && isSet(tool[name]));
      if (own !== undefined) throw unboundedTool(own);
    }

    const prompt = newPrompt();
    for (const { parts } of [...itemsOf(body.systemInstruction), ...itemsOf(body.contents)].map(inCamelCase))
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
  readUsage({ usageMetadata: usage, candidates, modelVersion, promptFeedback }, before) {
    if (!isObject(usage)) return null;
    const [cached, cached_audio] = [
      optionalCount(usage.cachedContentTokenCount),
      audioIn(usage.cacheTokensDetails),
    ];
    const audio = Math.max(0, audioIn(usage.promptTokensDetails) - cached_audio);
    const all = requiredCount(usage.promptTokenCount) + optionalCount(usage.toolUsePromptTokenCount);
    const output = optionalCount(usage.candidatesTokenCount) + optionalCount(usage.thoughtsTokenCount);
    // A chunk with no candidates may also open a stream, with only the prompt's count.
    const hasReplied =
      output > 0 || itemsOf(candidates).length > 0 || isSet(objectOf(promptFeedback).blockReason);
    return reportOf(
      {
        input: Math.max(0, all - cached - audio),
        cache_read: Math.max(0, cached - cached_audio),
        audio,
        cached_audio,
        output,
      },
      {
        model: textOrNull(modelVersion) ?? before?.model ?? null,
        tier: tierOf(usage.serviceTier, STANDARD_TIERS),
        isFinal: hasReplied && itemsOf(candidates).every(({ finishReason }) => isSet(finishReason)),
      },
    );
  },
};
