import { z } from 'zod';
import { boundedText } from '../../../../shared/fields.ts';
import { type AuthorizedCall, operationNeeding } from '../../../platform/operations/operation.ts';
import { ownerOf } from '../../logic/owners.ts';
import { worldIn } from '../contexts.ts';
import type { Governance } from '../governance.ts';

export const operation = operationNeeding<{ governance: Governance }>();

export const resolveWorld = (context: string, call: AuthorizedCall) => worldIn(context, ownerOf(call));

export const propositionId = boundedText(200).describe("The fact's handle");

const hashError = 'must be the hash of a version, or at least its first 8 digits';
export const versionHash = z.string(hashError).regex(/^[0-9a-f]{8,64}$/, hashError);
