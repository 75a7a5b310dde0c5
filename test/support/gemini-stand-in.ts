// Gemini on loopback, as the Developer API and as Google Cloud with its token exchange. It needs no test runner.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { checkRequest } from './gemini-rules.ts';

export const GEMINI_KEY = 'AIza-stand-in-key-0123456789';
const [MODEL, PROJECT] = ['gemini-3.8-flash', 'test-project'];
const [SUBJECT_TOKEN, ACCESS_TOKEN] = ['workload-identity', 'ya29.stand-in-token'];
const GRANTED = { access_token: ACCESS_TOKEN, token_type: 'Bearer', expires_in: 3600 };
const DEVELOPER_PATH = /^\/v1(?:beta)?\/models\/([^/:]+):streamGenerateContent\?alt=sse$/;
const CLOUD_PATH = new RegExp(
  `^/v1(?:beta1)?/projects/${PROJECT}/locations/global/publishers/google/models/([^/:]+):streamGenerateContent\\?alt=sse$`,
);

/** What each whole reply is billed. */
export const TOKENS = { input_tokens: 100, output_tokens: 20, thought_tokens: 5 };

/** What a free key is allowed. */
export const FREE_QUOTA = { perMinute: 5, perDay: 20, minuteMs: 60_000 };

export type Call = [name: string, args?: object];

export interface Turn {
  text?: string;
  calls?: Call[];
  finish?: string;
  /** What the prompt is billed, if not as usual. */
  inputTokens?: number;
  /** The prompt is blocked, for this reason. */
  blocked?: string;
  /** Refuses the request. With `retryDelay` it says when to come back. */
  error?: { status: number; message?: string; retryDelay?: string; violations?: object[] };
  /** Sends every part, and then fails in this way rather than finish. */
  breaks?: 'connection' | 'silence' | 'error';
  /** Sends the text, and waits for this before the rest. */
  pause?: Promise<unknown>;
}

/** What the model can see of its conversation. */
export interface View {
  /** From 0. */
  turn: number;
  briefing: any;
  /** Governor's replies to the last turn's calls. */
  results: any[];
  /** Text in the last message. */
  told: string | undefined;
}

type Answer<Seen> = (seen: Seen) => Turn | Promise<Turn>;

export const FOR_EVER = new Promise(() => {});
export const buy = (service_id: string, text: string): Call => ['purchase_service', { service_id, text }];
export const inJson = (value: unknown): Turn => ({ text: JSON.stringify(value) });

export async function startGeminiStandIn() {
  const issued: object[][] = [];
  const admitted: number[] = [];

  const server = createServer((request, response) => {
    answer(request, response).catch((error: Error) => {
      gemini.rejections.push(error.message);
      refuse(response, { status: 400, message: error.message });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const [sent, path] = [await readText(request), request.url ?? ''];
    if (path === '/token') return exchangeToken(new URLSearchParams(sent), response);
    if (path.startsWith('/computeMetadata/')) return answerAsHost(request, response);

    const inCloud = CLOUD_PATH.test(path);
    const model = (inCloud ? CLOUD_PATH : DEVELOPER_PATH).exec(path)?.[1];
    const { authorization, 'x-goog-api-key': key } = request.headers;
    const body = JSON.parse(sent);
    gemini.requests.push({ path, key, body, userAgent: request.headers['user-agent'] });
    if (inCloud && (authorization !== `Bearer ${ACCESS_TOKEN}` || key))
      return refuse(response, { status: 401, message: 'Request had invalid authentication credentials.' });
    if (!inCloud && key !== GEMINI_KEY)
      return refuse(response, { status: 400, message: 'API key not valid. Please pass a valid API key.' });
    if (request.method !== 'POST' || !model || !gemini.models.includes(model))
      return refuse(response, { status: 404, message: `models/${model} is not found.` });

    checkRequest(body, issued);
    const turn = overQuota(model) ?? (await turnFor(body));
    return turn.error ? refuse(response, turn.error) : stream(response, turn);
  }

  /** As Google words it: every refusal states a wait, rounded down, even when waiting will not help. */
  function overQuota(model: string): Turn | undefined {
    if (!gemini.quota) return undefined;
    const { perMinute, perDay, minuteMs } = gemini.quota;
    const recent = admitted.filter((at) => at > Date.now() - minuteMs);
    const [period, limit] = admitted.length >= perDay ? ['Day', perDay] : ['Minute', perMinute];
    if (period === 'Minute' && recent.length < perMinute) return void admitted.push(Date.now());

    const seconds = ((recent[0] ?? Date.now()) + minuteMs - Date.now()) / 1000;
    const quotaMetric = 'generativelanguage.googleapis.com/generate_content_free_tier_requests';
    const quotaId = `GenerateRequestsPer${period}PerProjectPerModel-FreeTier`;
    return {
      error: {
        status: 429,
        message: `You exceeded your current quota.\n* Quota exceeded for metric: ${quotaMetric}, limit: ${limit}, model: ${model}\nPlease retry in ${seconds}s.`,
        retryDelay: `${Math.floor(seconds)}s`,
        violations: [{ quotaMetric, quotaId, ...(limit > 0 && { quotaValue: String(limit) }) }],
      },
    };
  }

  function turnFor({ contents, tools, generationConfig }: any) {
    const first = JSON.parse(contents[0].parts[0].text);
    if (!tools) {
      const asked = Object.keys(generationConfig.responseSchema.properties)[0];
      if (asked === 'queries') return gemini.plan(first);
      if (asked === 'understood') return gemini.translate(first);
      return asked === 'assessments' ? gemini.assess(first) : inJson({ ready: true });
    }
    const { parts } = contents.at(-1);
    const view: View = {
      turn: (contents.length - 1) / 2,
      briefing: first,
      results: parts
        .flatMap((part: any) => part.functionResponse?.response.output ?? [])
        .map((output: any) => (typeof output === 'string' ? JSON.parse(output) : output)),
      told: parts.at(-1).text,
    };
    gemini.views.push(view);
    return gemini.agent(view);
  }

  async function stream(response: ServerResponse, turn: Turn) {
    const { text = '', calls = [], finish = 'STOP', blocked, breaks, pause } = turn;
    const send = (chunk: object) =>
      new Promise((sent) => response.write(`data: ${JSON.stringify(chunk)}\r\n\r\n`, sent));
    const sendParts = (
      parts: object[],
      more = {},
      usageMetadata: object = { promptTokenCount: TOKENS.input_tokens },
    ) => send({ candidates: [{ content: { role: 'model', parts }, ...more }], usageMetadata });
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if (blocked) return send({ promptFeedback: { blockReason: blocked } }).then(() => void response.end());

    const signed = { thoughtSignature: randomBytes(24).toString('base64') };
    const words = (text.match(/\s*\S+\s*/g) ?? []).map((word) => ({ text: word }));
    // Only the first of parallel calls is signed. Without calls, the signature comes last, in a part with no text.
    const callParts = calls.map(([name, args = {}], index) => ({
      functionCall: { id: randomBytes(4).toString('hex'), name, args },
      ...(index === 0 && signed),
    }));
    const last = { text: '', ...(calls.length === 0 && signed) };

    for (const word of words) await sendParts([word]);
    await pause;
    for (const call of callParts) await sendParts([call]);
    if (breaks === 'connection') return void response.destroy();
    if (breaks === 'error') await send(errorBody({ status: 503, retryDelay: '0s' }));
    if (!breaks) {
      issued.push([...words, ...callParts, last]);
      await sendParts(
        [last],
        { finishReason: finish },
        {
          promptTokenCount: turn.inputTokens ?? TOKENS.input_tokens,
          candidatesTokenCount: TOKENS.output_tokens,
          thoughtsTokenCount: TOKENS.thought_tokens,
        },
      );
    }
    response.end();
  }

  const gemini = {
    url,
    /** Settings for the Developer API. */
    env: { GEMINI_API_KEY: GEMINI_KEY, GOOGLE_GEMINI_BASE_URL: url },
    /** Settings for Google Cloud, with credentials written to `directory` that are exchanged here too. */
    cloudEnv(directory: string) {
      const [file, credentials] = [
        join(directory, 'subject-token'),
        join(directory, 'application_default_credentials.json'),
      ];
      writeFileSync(file, SUBJECT_TOKEN);
      const account = {
        type: 'external_account',
        audience:
          '//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/tests/providers/tests',
        subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
        token_url: `${url}/token`,
        credential_source: { file },
      };
      writeFileSync(credentials, JSON.stringify(account));
      return {
        GEMINI_BACKEND: 'vertex',
        GOOGLE_CLOUD_PROJECT: PROJECT,
        GOOGLE_APPLICATION_CREDENTIALS: credentials,
        GOOGLE_VERTEX_BASE_URL: url,
      };
    },

    // Assign to these to change what the model does.
    agent: (() => ({ text: 'Done.' })) as Answer<View>,
    plan: (() => inJson({ queries: ['keywords', 'text summary'] })) as Answer<any>,
    translate: (() => inJson({ understood: 'Nothing.', items: [] })) as Answer<any>,
    assess: (({ candidates }) =>
      inJson({
        assessments: candidates.map(({ id, description }: any) => ({
          id,
          fit: /keywords/i.test(description) ? 90 : 30,
          reason: 'Going by its description.',
        })),
      })) as Answer<any>,
    /** Has each conversation take these turns, the last of them for as long as it goes on. */
    script(...turns: (Turn | Answer<View>)[]) {
      gemini.agent = (view) => {
        const turn = turns[view.turn] ?? turns.at(-1)!;
        return typeof turn === 'function' ? turn(view) : turn;
      };
    },

    models: [MODEL],
    /** Null for a paid key, whose limits no test reaches. */
    quota: null as typeof FREE_QUOTA | null,
    requests: [] as { path: string; key: unknown; body: any; userAgent?: string }[],
    views: [] as View[],
    /** Each rule that a request broke. */
    rejections: [] as string[],
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  return gemini;
}

function errorBody(error: NonNullable<Turn['error']>) {
  const { status, message = 'The model is overloaded.', retryDelay, violations } = error;
  const details = [
    ...(violations ? [{ '@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations }] : []),
    ...(retryDelay ? [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay }] : []),
  ];
  return { error: { code: status, message, details } };
}

/** Google does not label a stream's 429 as JSON. */
function refuse(response: ServerResponse, error: NonNullable<Turn['error']>): void {
  response
    .writeHead(error.status, {
      'content-type': error.status === 429 ? 'text/event-stream' : 'application/json',
    })
    .end(JSON.stringify(errorBody(error), null, 2));
}

/** The metadata server of a workload that has a service account. */
function answerAsHost({ url = '', headers }: IncomingMessage, response: ServerResponse): void {
  const body = {
    '/computeMetadata/v1/instance': 'service-accounts/',
    '/computeMetadata/v1/instance/service-accounts/default/token': JSON.stringify(GRANTED),
  }[url.replace(/\?.*/, '')];
  const status = headers['metadata-flavor'] === 'Google' ? (body ? 200 : 404) : 403;
  response.writeHead(status, { 'metadata-flavor': 'Google' }).end(status === 200 ? body : '');
}

function exchangeToken(form: URLSearchParams, response: ServerResponse): void {
  const isGood =
    form.get('grant_type') === 'urn:ietf:params:oauth:grant-type:token-exchange' &&
    form.get('scope') === 'https://www.googleapis.com/auth/cloud-platform' &&
    form.get('subject_token') === SUBJECT_TOKEN;
  response
    .writeHead(isGood ? 200 : 400, { 'content-type': 'application/json' })
    .end(JSON.stringify(isGood ? GRANTED : { error: 'invalid_grant' }));
}
