/** The operator's passphrase, in base64, for one call. */
export const PASSPHRASE_HEADER = 'governor-passphrase';

/** The `seq` that an event stream goes on from. */
export const POSITION_HEADER = 'governor-after';
