// No message is meant to hold a secret, but a library's error may quote a URL, a header or a whole request.
const HIDDEN = '[hidden]';

const SECRET_WORDS = String.raw`pass(?:phrase|word)|secret|token|(?:api|private)[-_]?key|authorization|cookie|payment-signature|x-payment`;
const SECRET_NAME = new RegExp(`(?:${SECRET_WORDS}|database_?url)$`, 'i');

/** A shorter value would blank out ordinary words. */
const SHORTEST_SECRET = 8;

const SHAPES = [
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*/g,
  // The value after a secret's name, either quoted or up to the end of the line.
  new RegExp(
    String.raw`(?<=(?:${SECRET_WORDS})\\?["']?[:=] ?)(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\S.*)`,
    'gi',
  ),
  /(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{8,}/g,
  // Governor's tokens, Google's keys and access tokens, other providers' keys, and JWTs.
  /(?<![\w-])(?:gov_|AIza|ya29\.|AQ\.|sk-|eyJ)[\w.+/=-]{20,}/g,
  // A signed transaction, in base64.
  /[\w+/-]{160,}=*/g,
  // A key in base58 or hex, which looks no different from a signature or a hash.
  /[A-Za-z0-9]{60,}/g,
  // A keypair file's bytes.
  /(?:\b\d{1,3}, ?){31,}\d{1,3}/g,
];

const URLS = /\b([a-z][a-z0-9+]{1,20}):\/\/(\S*)/gi;

/** RPC providers put the key in the path, the query or the user's name, so only the host is kept. */
function withoutCredentials(url: string, scheme: string, rest: string): string {
  if (['file', 'governor'].includes(scheme)) return url;
  const [, address = '', punctuation = ''] = /^(.*?)([.,:;)"']{0,4})$/.exec(rest) ?? [];
  const [, authority = '', tail = ''] = /^([^/?#]*)(.*)$/.exec(address) ?? [];
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  // A password with a slash or a space in it can pass for a host.
  const isHost = /^(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?$/i.test(host) && !tail.includes('@');
  if (!isHost) return `${scheme}://${HIDDEN}${punctuation}`;
  return `${scheme}://${host}${tail.length > 1 ? `/${HIDDEN}` : tail}${punctuation}`;
}

/** Hides whatever has the shape of a secret. */
export function redact(message: string): string {
  return SHAPES.reduce(
    (text, shape) => text.replace(shape, HIDDEN),
    message.replace(URLS, withoutCredentials),
  );
}

/** Hides the values of the `fields` whose names mark them as secrets, because no pattern can recognise a passphrase. */
export function withoutValuesOf(fields: object, message: string): string {
  return Object.entries(fields).reduce((text, [name, value]: [string, unknown]) => {
    if (typeof value === 'object' && value !== null && !Array.isArray(value))
      return Object.entries(value).reduce((rest, [inner, one]) => hide(inner, one, rest), text);
    return hide(name, value, text);
  }, message);
}

function hide(name: string, value: unknown, text: string): string {
  const isSecret = SECRET_NAME.test(name) && typeof value === 'string' && value.length >= SHORTEST_SECRET;
  return isSecret ? text.replaceAll(value, HIDDEN) : text;
}
