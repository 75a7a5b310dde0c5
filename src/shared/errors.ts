/** A failure that the caller can act on. Its message names the cause and the next step, and is safe to show. */
export class GovernorError extends Error {
  readonly code: Uppercase<string>;
  /** How long the caller should wait, if that is known. HTTP sends it as Retry-After. */
  readonly retryAfterSeconds: number | undefined;

  constructor(
    code: Uppercase<string>,
    message: string,
    options?: ErrorOptions & { retryAfterSeconds?: number },
  ) {
    super(message, options);
    this.name = 'GovernorError';
    this.code = code;
    this.retryAfterSeconds = options?.retryAfterSeconds;
  }
}

/** A refusal that came as a reply, to be thrown. */
export const errorOf = ({ code, message }: { code: string; message: string }) =>
  new GovernorError(code as Uppercase<string>, message);

export const hasCode = (error: unknown, code: Uppercase<string>) =>
  error instanceof GovernorError && error.code === code;

export const invalid = (message: string) => new GovernorError('INVALID_ARGUMENTS', message);
export const shuttingDown = () =>
  new GovernorError('SHUTTING_DOWN', 'Governor is shutting down. Try again once it is back.');
export const badSetting = (message: string) => new GovernorError('INVALID_SETTINGS', message);

/** Prefixes the message of any refusal that `work` throws with `place`. */
export function within<Result>(place: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof GovernorError ? new GovernorError(error.code, `${place}${error.message}`) : error;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of one of Node's errors, such as ENOENT. Empty if it has none. */
export const codeOf = (error: unknown) =>
  typeof error === 'object' && error && 'code' in error && typeof error.code === 'string' ? error.code : '';

export function isStorageFailure(error: unknown): boolean {
  return error instanceof GovernorError && error.code.startsWith('STORAGE_');
}
