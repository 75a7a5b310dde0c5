// Gemini in the two shapes that Governor uses a model: a conversation with tools, and one question answered in JSON.
import type { Content, FunctionCall, Part } from '@google/genai';
import { GovernorError } from '../../../../shared/errors.ts';
import { hasExactNumber } from '../../../../shared/json.ts';
import type { Reply } from '../../../../shared/reply.ts';
import { jsonOf } from '../../../platform/http/json.ts';
import { isTooDeep } from '../../../platform/nesting.ts';
import { createClient, textOf } from './client.ts';
import type { Access } from './configuration.ts';
import type { Consult, Model } from './model.ts';
import { argumentsFor, declarationOf, schemaFor } from './schema.ts';

/** Gemini takes a `$ref` in a result to name an attachment, and its JSON reader refuses half a surrogate pair. */
const MISREAD = /"\$ref":|\\ud[89a-f]/;

/** A result goes as JSON text if Gemini would refuse the whole conversation for it, or round one of its numbers. */
function outputOf(result: Reply | undefined): Reply | string | undefined {
  const json = JSON.stringify(result);
  return MISREAD.test(json) || isTooDeep(result) || hasExactNumber(result) ? json : result;
}

export function openGemini(access: Access) {
  const ask = createClient(access);

  const instructed =
    (systemInstruction: string): Model =>
    (tools) => {
      const config = { systemInstruction, tools: [{ functionDeclarations: tools.map(declarationOf) }] };
      const contents: Content[] = [];
      let unanswered: FunctionCall[] = [];
      const told: Part[] = [];

      return {
        tell: (text) => void told.push({ text }),
        async next(results, signal, observer) {
          const answers = unanswered.map(({ id, name }, index) => ({
            functionResponse: { id, name, response: { output: outputOf(results[index]) } },
          }));
          contents.push({ role: 'user', parts: [...answers, ...told.splice(0)] });
          const parts = await ask({ contents, config, signal, ...observer });
          // A thought signature holds only in the part that it came in, so parts are never merged, split or dropped.
          contents.push({ role: 'model', parts });

          unanswered = parts.flatMap(({ functionCall }) => functionCall ?? []);
          const calls = unanswered.map(({ name = '', args = {} }) => ({
            name,
            args: argumentsFor(
              tools.find((tool) => tool.name === name),
              args,
            ),
          }));
          return { text: textOf(parts), calls };
        },
      };
    };

  const consult: Consult = async ({ instruction, facts, answer, ...request }) => {
    const parts = await ask({
      contents: [{ role: 'user', parts: [{ text: JSON.stringify(facts) }] }],
      config: {
        systemInstruction: instruction,
        responseMimeType: 'application/json',
        responseSchema: schemaFor(answer),
      },
      ...request,
    });
    const answered = answer.safeParse(jsonOf(Buffer.from(textOf(parts))));
    if (answered.success) return answered.data;
    throw new GovernorError('MODEL_INCOMPLETE', "Gemini's answer was not in the form that was asked for.");
  };

  return { instructed, consult };
}
