import manifest from '../../../../package.json' with { type: 'json' };

export const USER_AGENT = `Governor/${manifest.version}`;
