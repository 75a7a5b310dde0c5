import { findPackageJSON } from 'node:module';
import { dirname } from 'node:path';

/** The folder of Governor's package.json, whether this runs from the source or from a bundle. */
export const packageRoot = () => dirname(findPackageJSON(import.meta.url) ?? '');
