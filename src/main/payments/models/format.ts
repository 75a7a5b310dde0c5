// What Governor must know of a provider's wire format: the most that a request can use, and what a reply says was used.
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { isObject } from '../../../shared/json.ts';
import { quoted } from '../../../shared/quoted.ts';

export type Json = Record<string, unknown>;

/** Each token is in exactly one of these. Reasoning is output. */
export interface Tokens {
  input: number;
  cache_read: number;
  cache_write: number;
  /** Written to a cache that lasts an hour. */
  cache_write_hour: number;
  audio: number;
  cached_audio: number;
  output: number;
}

export const NO_TOKENS: Tokens = {
  input: 0,
  cache_read: 0,
  cache_write: 0,
  cache_write_hour: 0,
  audio: 0,
  cached_audio: 0,
  output: 0,
};

export const promptTokensIn = (tokens: Tokens) =>
  tokens.input +
  tokens.cache_read +
  tokens.cache_write +
  tokens.cache_write_hour +
  tokens.audio +
  tokens.cached_audio;

/** What a prompt has that its size in bytes does not account for. */
export interface Prompt {
  /** Tokens beyond one for each byte. Infinite if it brings in a file or stored turns, which may fill the window. */
  extraTokens: number;
  /** The kinds of token that it could be billed as, besides plain input. */
  mayBe: Set<keyof Tokens>;
  /** It asks for a wider window than the model's usual one. */
  widensWindow?: boolean;
}

export interface ModelRequest {
  model: string;
  /** Null for the standard one. */
  tier: string | null;
  isStream: boolean;
  prompt: Prompt;
  /** Null if it generates nothing. */
  output: {
    /** For each reply. Null if none was sent. */
    limit: number | null;
    /** The lowest limit that the provider would take with this request. */
    least: number;
    replies: number;
  } | null;
  /** The body to forward. With `pinsTier`, a tier that was left to the provider is set to the standard one. */
  bodyWith(limit: number, pinsTier: boolean): Json;
  /** Whether an event is in the reply only because Governor asked for it. */
  hides?(event: Json): boolean;
}

/** What a reply has said so far. */
export interface Report {
  tokens: Tokens;
  model: string | null;
  tier: string | null;
  /** False for a running count. */
  isFinal: boolean;
}

/** What is known of a request besides its body. */
export interface Context {
  /** From its path. */
  model?: string;
  isStream?: boolean;
  /** Its `anthropic-beta` header. */
  betas?: string;
  /** Fields that the operator has said cost nothing at this provider. */
  extraFields?: readonly string[];
}

export interface Format {
  /** Throws for a request whose cost has no bound. */
  readRequest(body: Json, context: Context): ModelRequest;
  /** Takes a whole reply or one event of a stream. Null if it has no usage. */
  readUsage(reply: Json, before: Report | null): Report | null;
}

/** No provider bills more for one image: each scales it down first. */
const IMAGE_TOKENS = 50_000;

export const newPrompt = (...mayBe: (keyof Tokens)[]): Prompt => ({ extraTokens: 0, mayBe: new Set(mayBe) });

/** An image that is sent inline is not billed by its bytes. */
export function addImage(prompt: Prompt, inline: unknown): void {
  prompt.extraTokens += IMAGE_TOKENS - (typeof inline === 'string' ? inline.length : 0);
}

export function addUnmeasured(prompt: Prompt): void {
  prompt.extraTokens = Infinity;
  prompt.mayBe.add('audio');
}

export const isSet = (value: unknown) => value !== undefined && value !== null && value !== false;

export const objectOf = (value: unknown): Json => (isObject(value) ? value : {});

/** Some providers take one item where a list belongs. */
export const itemsOf = (value: unknown): Json[] =>
  Array.isArray(value) ? value.filter(isObject) : isObject(value) ? [value] : [];

export const textOrNull = (value: unknown) => (typeof value === 'string' ? value : null);

export const unbounded = (what: string) =>
  new GovernorError(
    'MODEL_OPTION_UNMETERED',
    `Governor cannot set a bound on the cost of ${what}, so nothing was sent to the provider. Leave it out.`,
  );

export const unboundedTool = (type: unknown) =>
  unbounded(`the provider's own tool ${quoted(textOrNull(type) ?? '')}`);

/** The fields of an object, by whether their cost has a bound. Each list has spaces between its names. */
export function fieldsOf(lists: { bounded: string; unbounded?: string }): ReadonlyMap<string, boolean> {
  const each = (list = '', isBounded: boolean) =>
    (list.match(/\S+/g) ?? []).map((name) => [name, isBounded] as const);
  return new Map([...each(lists.bounded, true), ...each(lists.unbounded, false)]);
}

export const FIELD_NAME = /^[\w-]{1,64}$/;

export class UnknownField extends GovernorError {
  readonly field: string;

  constructor(field: string) {
    super(
      'MODEL_OPTION_UNMETERED',
      `Governor does not know what the field ${quoted(field)} costs, so nothing was sent to the provider. Leave it out, or ask the operator to add it to the provider's extra fields.`,
    );
    this.field = field;
  }
}

/** A field that nobody has looked at may buy anything. Even as null, since some servers take "N" for "n". */
export function checkFields(
  body: Json,
  fields: ReadonlyMap<string, boolean>,
  { extraFields }: Context,
): void {
  for (const [name, value] of Object.entries(body)) {
    const isBounded = fields.get(name) ?? extraFields?.find((extra) => extra === name);
    if (isBounded === undefined) throw new UnknownField(name);
    if (!isBounded && isSet(value) && !(Array.isArray(value) && value.length === 0))
      throw unbounded(`"${name}"`);
  }
}

/** Null if it was left out. */
export function countIn(body: Json, name: string): number | null {
  const value = body[name] ?? null;
  if (value === null || (typeof value === 'number' && Number.isSafeInteger(value) && value > 0)) return value;
  throw invalid(`"${name}" must be a whole number above 0.`);
}

/** It goes into the journal, and for Gemini into a path. */
export const MODEL_NAME = /^(?!.*\.\.)\w[\w.:/@+-]{0,199}$/;

export function modelNamed(name: unknown): string {
  if (typeof name === 'string' && MODEL_NAME.test(name)) return name;
  throw invalid('"model" must be the name of a model.');
}

export function tierOf(name: unknown, standard: readonly string[]): string | null {
  if (!isSet(name)) return null;
  const tier = (textOrNull(name) ?? 'unknown').toLowerCase().slice(0, 40);
  return standard.includes(tier) ? null : tier;
}

/** A count that a provider may leave out. One that is not a count is NaN, which `reportOf` rejects. */
export const optionalCount = (value: unknown) => requiredCount(value ?? 0);
export const requiredCount = (value: unknown) => (typeof value === 'number' && value >= 0 ? value : NaN);

const MOST_TOKENS = 2 ** 31;

/** Null if the counts make no sense, since they are then no evidence. */
export function reportOf(counts: Partial<Tokens>, served: Omit<Report, 'tokens'>): Report | null {
  const isSound = Object.values(counts).every((n) => Number.isInteger(n) && n >= 0 && n < MOST_TOKENS);
  return isSound ? { tokens: { ...NO_TOKENS, ...counts }, ...served } : null;
}
