import { expect, test } from 'vitest';
import type { Question } from './asker.ts';
import { answerRequest } from './questions.ts';

async function answering(method: string, params: object, ...answers: (string | null)[]) {
  const asked: Question[] = [];
  const ask = async (question: Question) => answers[asked.push(question) - 1] ?? null;
  return { answer: await answerRequest(method, params, { ask, entry: () => undefined }), asked };
}

const permissions = { network: { enabled: true }, fileSystem: null };

test.each([
  ['item/commandExecution/requestApproval', { command: 'ls' }, { decision: 'decline' }],
  ['item/fileChange/requestApproval', { itemId: 'a' }, { decision: 'decline' }],
  ['item/permissions/requestApproval', { permissions }, { permissions: {}, scope: 'turn' }],
  [
    'mcpServer/elicitation/request',
    { serverName: 'a', message: 'b' },
    { action: 'decline', content: null, _meta: null },
  ],
])('%s is refused when it is dismissed, and by its first choice', async (method, params, refusal) => {
  const { answer, asked } = await answering(method, params, null);
  expect(answer).toEqual(refusal);
  expect((await answering(method, params, asked[0]!.choices[0]!)).answer).toEqual(refusal);
});

test('permissions are granted as they were asked, for one turn', async () => {
  const { answer } = await answering('item/permissions/requestApproval', { permissions }, 'Allow once');
  expect(answer).toEqual({ permissions, scope: 'turn' });
});

test("the model's questions are put in turn", async () => {
  const questions = [
    {
      id: 'size',
      header: 'Size',
      question: 'How long?',
      options: [{ label: 'Short', description: 'A line' }],
    },
    { id: 'key', header: 'Key', question: 'Which?', isSecret: true, options: null },
  ];
  const { answer, asked } = await answering('item/tool/requestUserInput', { questions }, 'Short', 'abc');
  expect(asked).toMatchObject([{ choices: ['Short'] }, { choices: [], typed: 'secret' }]);
  expect(answer).toEqual({ answers: { size: { answers: ['Short'] }, key: { answers: ['abc'] } } });
});

test("a server's form is filled with values of its types", async () => {
  const properties = { name: { type: 'string' }, count: { type: 'integer' }, sure: { type: 'boolean' } };
  const form = { serverName: 'a', message: 'b', requestedSchema: { properties } };
  const { answer } = await answering('mcpServer/elicitation/request', form, 'Allow once', 'x', '3', 'Yes');
  expect(answer).toMatchObject({ action: 'accept', content: { name: 'x', count: 3, sure: true } });
});

test('a form asks again for what does not fit, skips what is optional, and takes several choices', async () => {
  const tags = { type: 'array', items: { anyOf: [{ const: 'a' }, { const: 'b' }] } };
  const properties = { count: { type: 'integer' }, note: { type: 'string' }, tags };
  const form = { serverName: 'a', message: 'b', requestedSchema: { properties, required: ['count'] } };
  const typed = ['Allow once', '', '1.5', '2', '', 'No', 'Yes'];
  const { answer, asked } = await answering('mcpServer/elicitation/request', form, ...typed);
  expect(asked[3]!.title).toBe('count (give a whole number)');
  expect(answer).toEqual({ action: 'accept', content: { count: 2, tags: ['b'] }, _meta: null });
});

test('any other request is an error', async () => {
  await expect(answering('attestation/generate', {})).rejects.toThrow('does not answer');
});
