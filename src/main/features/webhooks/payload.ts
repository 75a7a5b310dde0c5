// One body that serves three readers. Slack reads `text` and `blocks`, Discord reads `content`, and a program
// reads `type`, `timestamp` and `data`, as Standard Webhooks has them. Each passes over the fields that it does not know.
import { CONTROLS } from '../../../shared/control-characters.ts';
import { timeText } from '../../../shared/fields.ts';
import { newId } from '../../platform/ids.ts';
import type { Message } from './store.ts';

interface Wording {
  title: string;
  body: string;
  command?: string;
}

interface AlertFields extends Wording {
  kind: string;
  subject: string;
  percent?: number;
  threshold?: number;
}

/** Together they stay under Discord's 2,000 characters, even if each one of the title is escaped. */
const [LONGEST_TITLE, LONGEST_BODY, LONGEST_COMMAND] = [200, 1200, 300];
const MOST_LISTED = 100;
const SUPPRESS_EMBEDS = 4;

/** Both services write mentions and links in angle brackets, so those become look-alikes, as does what could end a code block. */
const LOOK_ALIKES: Record<string, string> = { '<': '‹', '>': '›', '`': 'ˋ', '@': '＠' };

function escaped(text: string, longest: number): string {
  const cut = text.length > longest ? `${text.slice(0, longest - 1)}…` : text;
  return cut
    .toWellFormed()
    .replace(CONTROLS, ' ')
    .replace(/[<>`@]/g, (character) => LOOK_ALIKES[character] ?? '');
}

/** `alerts` are those that the message tells of: one, or many that it sums up. */
export function payloadOf(message: Wording, alerts: readonly AlertFields[], at: number): string {
  const title = escaped(message.title, LONGEST_TITLE);
  const lines = [
    escaped(message.body, LONGEST_BODY),
    message.command && escaped(message.command, LONGEST_COMMAND),
  ];
  const body = lines.filter(Boolean).join('\n');
  const kinds = new Set(alerts.map(({ kind }) => kind));
  return JSON.stringify({
    type: `alert.${kinds.size === 1 ? [...kinds].join() : 'summary'}`,
    timestamp: timeText(at),
    data: {
      count: alerts.length,
      alerts: alerts
        .slice(0, MOST_LISTED)
        .map(({ kind, subject, title, body, percent, threshold, command }) => ({
          kind,
          subject,
          title,
          body,
          percent,
          threshold,
          command,
        })),
    },

    text: `${title}. ${body}`.replaceAll('&', '&amp;'),
    blocks: [title, body || title].map((text) => ({
      type: 'section',
      text: { type: 'plain_text', text, emoji: false },
    })),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,

    // Nothing is markup or a link inside a code block.
    content: `**${title.replace(/[\\*_~|[\]:]/g, '\\$&')}**\n\`\`\`\n${body}\n\`\`\``,
    allowed_mentions: { parse: [] },
    flags: SUPPRESS_EMBEDS,
  });
}

export function newMessage(wording: Wording, alerts: readonly AlertFields[], at: number): Message {
  return { id: `msg_${newId(at)}`, at, body: payloadOf(wording, alerts, at) };
}
