import { browseOperations } from './browse.ts';
import { checkOperation } from './check.ts';
import { constrainOperation } from './constrain.ts';
import { forgetOperation } from './forget.ts';
import { queryOperations } from './query.ts';
import { rememberOperations } from './remember.ts';
import { transferOperations } from './transfer.ts';

export const logicOperations = [
  ...rememberOperations,
  ...queryOperations,
  constrainOperation,
  checkOperation,
  forgetOperation,
  ...browseOperations,
  ...transferOperations,
];
