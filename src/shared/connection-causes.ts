import { codeOf } from './errors.ts';

const CAUSES = [
  [/ECONNREFUSED/, 'nothing is listening there'],
  [/ENOTFOUND|EAI_AGAIN/, 'its name was not found'],
  [/ECONNRESET|EPIPE|UND_ERR_SOCKET/, 'it closed the connection'],
  [/ETIMEDOUT|CONNECT_TIMEOUT|EHOSTUNREACH|ENETUNREACH/, 'there is no route to it'],
  [
    /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/,
    'its certificate is self-signed, or from an unknown authority',
  ],
  [/EPROTO|WRONG_VERSION_NUMBER/, 'it does not speak TLS'],
] as const;

/** Why a connection failed, in plain words. Undefined for a code that is not a common one. */
export const plainCause = (error: unknown) => CAUSES.find(([codes]) => codes.test(codeOf(error)))?.[1];

/** Never the error's message, which could repeat a URL, a header or text from a certificate. */
export const safeCause = (error: Error) => plainCause(error) ?? (codeOf(error) || error.name);
