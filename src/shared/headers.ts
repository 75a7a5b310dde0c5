/** The operator's passphrase, in base64, for one call. */
export const PASSPHRASE_HEADER = 'governor-passphrase';

/** The `seq` after which an event stream continues. */
export const POSITION_HEADER = 'governor-after';
