export type { Driver } from '../runtime/driver.ts';
