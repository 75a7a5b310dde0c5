import { text } from 'node:stream/consumers';
import { serveOnLoopback } from './official-facilitator.ts';
import { onTestFinished } from './teardown.ts';

/** What Slack's incoming webhooks and Discord's Execute Webhook each refuse, by their documentation. */
function faultOf(headers, body: any): string | null {
  if (headers['content-type'] !== 'application/json') return 'invalid_payload';
  if (!body.text) return 'no_text';
  if (body.blocks?.length > 50 || body.blocks?.some(({ text }) => !text.text || text.text.length > 3000))
    return 'invalid_blocks';
  return body.content && body.content.length <= 2000 ? null : 'invalid_form_body';
}

/** `answers` are given first, one for each request. */
export async function startReceiver() {
  const requests: { headers: any; raw: string; body: any; status: number }[] = [];
  const answers: [status: number, headers?: object, body?: string][] = [];
  const server = await serveOnLoopback(async (request, response) => {
    const raw = await text(request);
    const [{ headers }, body] = [request, JSON.parse(raw)];
    const fault = faultOf(headers, body);
    const [status, replyHeaders, reply] = answers.shift() ?? (fault ? [400, {}, fault] : [204]);
    requests.push({ headers, raw, body, status });
    response.writeHead(status, { ...replyHeaders }).end(reply);
  });
  onTestFinished(() => server.close());
  return {
    url: `${server.url}/services/T0/B0/url-secret`,
    requests,
    answers,
    alerts: () => requests.filter(({ status }) => status < 300).flatMap(({ body }) => body.data.alerts),
  };
}
