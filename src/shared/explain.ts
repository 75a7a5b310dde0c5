// One message serves the command line, agents and the windows, and the journal stores it. It names its cure as a
// command, and its fields as the API does. A window shows it through `explain`, which gives words and a button.
import { formatUsdc } from './amount.ts';

export interface Cure {
  label: string;
  route: string;
}

/** Where a window does what a command does. The first whose words start the command is taken. */
const CURES: [command: RegExp, label: string, route: string][] = [
  [/^vendor (products|sell)/, 'Open Products', 'products'],
  [/^vendor orders/, 'Open Orders', 'orders'],
  [/^vendor \w/, 'Open Set-up', 'setup'],
  [/^policy/, 'Change the policy', 'policy'],
  [/^agent/, 'Open Agents', 'agents'],
  [/^(wallet|network|passphrase)/, 'Open Wallets', 'wallet'],
  [/^(unfreeze|holds|approvals|inbox)/, 'Open Needs you', 'inbox'],
  [/^(session [\w-]+|runway show) (?<item>[\w-]+)/, 'Open the session', 'sessions'],
  [/^(permit|service)/, 'Open Sellers and permits', 'services'],
  [/^provider/, 'Open Models', 'models'],
  [/^gateway/, 'Open MCP servers', 'gateway'],
  [/^guard/, 'Open Rules', 'rules'],
  [/^gemini/, 'Set up Gemini', 'run'],
  [/^loop/, 'Open the loop', 'automation'],
  [/^(schema|drift)/, 'Open Schema', 'schema'],
  [/^(audit|backup|restore)/, 'Open Audit and backups', 'evidence'],
  [/^(doctor|remote|isolate)/, 'Open Settings', 'settings'],
];

/** The fields that a window's forms send, by the words of their labels. */
const FIELDS: Record<string, string> = {
  session_cap: 'the session cap',
  per_call_cap: 'the per-call cap',
  daily_cap: 'the daily cap',
  monthly_cap: 'the monthly cap',
  agent_daily_cap: "the agent's daily cap",
  payee_daily_cap: "the payee's daily cap",
  wallet_daily_cap: "the wallet's daily cap",
  wallet_monthly_cap: "the wallet's monthly cap",
  approval_above: 'the approval threshold',
  daily_token_limit: 'the daily token limit',
  default_network: 'the default network',
  expires_at: 'the expiry',
  max_amount: 'the price ceiling',
  max_fires: 'the number of firings',
  pay_to: 'the payee',
  permit_id: 'the name',
  service_id: 'the name',
  provider_id: 'the name',
  product_id: 'the name',
  base_url: 'the base URL',
  rpc_url: "the node's URL",
  facilitator_url: "the facilitator's URL",
  public_url: 'the public URL',
  api_key: 'the API key',
  key_id: 'the key ID',
  secret_header: 'the header',
  input_schema: 'the input schema',
  timeout_seconds: 'the time-out in seconds',
  tls_cert: 'the certificate',
  tls_key: "the certificate's key",
  new_passphrase: 'the new passphrase',
};

const COMMAND = /`governor ([^`]+)`|: governor ([a-z].*)/;
/** A sentence that names one of these as the next step is meant for a terminal, or for an agent's tools. */
const NOT_FOR_A_WINDOW =
  /`governor |(^|[ (])--[a-z]|(^|\b(?:[Ss]ee|[Cc]all|[Uu]se|with) )(list|get|start|governor|scheduler|workflow|logic|revoke)_[a-z_]+\b(?! *[(/])/;
const OTHER_WAY =
  /,? or (?:with|run|first|choose|name|give|change)?[^,]*?(?=`governor |: governor |--[a-z]).*/;
/** Text in quotes is the user's own. A dotted path names a place in the user's file. */
const FIELD = /"[^"]*"|(?<![\w./$-])(?:(an?|the|its|another|new) )?([a-z]+(?:_[a-z]+)+)(?![\w(/-]|\.\w)/g;

function withoutCommand(sentence: string, isFirst: boolean): string {
  const words = sentence
    .replace(/the app or `governor serve`/, 'Governor')
    .replace(OTHER_WAY, '.')
    .replace(/( with)?: governor [a-z].*| with `governor [^`]+`\.?$/, '.');
  const isOnlyLeadIn = words !== sentence && /^(To|Run|See|How|For)\b/.test(words);
  return !isFirst && (isOnlyLeadIn || NOT_FOR_A_WINDOW.test(words)) ? '' : words;
}

function withLabels(sentence: string): string {
  const words = sentence.replace(FIELD, (whole, article?: string, name: string = '', at: number = 0) => {
    const isSubject = name && at === 0 && sentence.startsWith(' must ', whole.length);
    const label = FIELDS[name] ?? (isSubject ? `the ${name.replaceAll('_', ' ')}` : whole);
    if (label === whole) return whole;
    if (article) return label.replace('the', article);
    return at === 0 ? `T${label.slice(1)}` : label;
  });
  return words.replace(/^The operator can/, 'You can');
}

function cureIn(message: string): Cure | null {
  const [, quoted, trailing] = COMMAND.exec(message) ?? [];
  for (const [pattern, label, route] of CURES) {
    const found = pattern.exec(quoted ?? trailing ?? '');
    if (found) return { label, route: found.groups?.item ? `${route}/${found.groups.item}` : route };
  }
  return null;
}

/** A message as a window shows it, and the page on which its cause can be put right. */
export function explain(message: string): { words: string; cure: Cure | null } {
  const inUsdc = message
    .replace(/\b\d+ \((\d+\.\d+ USDC)\)/g, '$1')
    .replace(
      /a string of digits from "(\d+)" to "\d+", in atomic USDC \([^)]*\)/g,
      (_whole, least: string) => `an amount of at least ${formatUsdc(least)} USDC`,
    );
  const sentences = inUsdc
    .split(/(?<=\.) /)
    .map((one, index) => withLabels(withoutCommand(one, index === 0)));
  return { words: sentences.filter(Boolean).join(' '), cure: cureIn(message) };
}
