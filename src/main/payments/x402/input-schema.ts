import { createContext, Script } from 'node:vm';
import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { LRUCache } from 'lru-cache';
import { invalid, messageOf } from '../../../shared/errors.ts';
import { hasExactNumber, parseExact, withFloats } from '../../../shared/json.ts';
import { printable, quoted } from '../../../shared/quoted.ts';
import { withExactKeywords, withPlaceholders } from './exact-keywords.ts';
import { isTooDeep, MAX_NESTING } from '../../platform/nesting.ts';

const MAX_SCHEMA_BYTES = 32 * 1024;
const CHECK_TIMEOUT_MS = 250;
const SHOWN_RULE_CHARACTERS = 160;

// Without these keywords, the time to check is at worst the schema's size times the input's.
const COSTLY_KEYWORD = /"(pattern|patternProperties|\$ref|\$dynamicRef|\$recursiveRef)":/;
const SMALL_INPUT_CHARACTERS = 2_048;

const AJV_OPTIONS = { strict: false, validateFormats: false, inlineRefs: false, logger: false } as const;

type Schema = Record<string, unknown>;

/** Throws INVALID_ARGUMENTS, naming the field, unless the JSON text fits. */
type InputCheck = (input: string) => void;

const checks = new LRUCache<string, InputCheck>({ max: 200 });

/** Compiles a schema once, trusting nothing in it. Throws INVALID_ARGUMENTS when it cannot be used. */
export function compileInputSchema(schema: Schema): InputCheck {
  if (isTooDeep(schema)) throw unusable(`it is nested more than ${MAX_NESTING} deep`);
  const text = JSON.stringify(schema);
  const known = checks.get(text);
  if (known) return known;
  if (Buffer.byteLength(text) > MAX_SCHEMA_BYTES) throw unusable(`it is over ${MAX_SCHEMA_BYTES} bytes`);

  const plain = compile(withFloats(schema));
  let exact: ValidateFunction | undefined;
  const isCostly = COSTLY_KEYWORD.test(text);
  const check: InputCheck = (input) => {
    const value = parseExact(input);
    const placed = hasExactNumber(value) ? withPlaceholders(value) : null;
    const validate = placed ? (exact ??= compileExact(withFloats(schema))) : plain;
    const run = () => (placed ? validate.call(placed.digits, placed.data) : validate(value));
    const fits = isCostly || input.length > SMALL_INPUT_CHARACTERS ? withinTimeLimit(run) : run();
    if (!fits) throw invalid(describe(validate.errors?.at(-1)));
  };
  checks.set(text, check);
  return check;
}

/** Each schema has an Ajv of its own, which loads nothing: a reference to anything outside it fails here. */
function compile({ $schema, ...schema }: Schema): ValidateFunction {
  // An asynchronous validator returns a promise, which would pass for "valid".
  if (schema.$async) throw unusable('it is asynchronous');
  try {
    return new (draftOf($schema))(AJV_OPTIONS).compile(schema);
  } catch (error) {
    throw unusable(
      error instanceof RangeError ? 'its references go round in a circle' : quoted(messageOf(error)),
    );
  }
}

/** For an input that floats cannot hold. `compile` has accepted the schema. */
function compileExact({ $schema, ...schema }: Schema): ValidateFunction {
  const options = { ...AJV_OPTIONS, passContext: true, validateSchema: false };
  return withExactKeywords(new (draftOf($schema))(options)).compile(schema);
}

const draftOf = ($schema: unknown) =>
  typeof $schema === 'string' && $schema.includes('draft-0') ? Ajv : Ajv2020;

const schemaCheckers = new Map<ReturnType<typeof draftOf>, Ajv>();

/** Whether a schema is of a usable size and follows its draft. This is far quicker than compiling it. */
export function isSoundSchema({ $schema, ...schema }: Schema): boolean {
  if (isTooDeep(schema) || Buffer.byteLength(JSON.stringify(schema)) > MAX_SCHEMA_BYTES) return false;
  const Draft = draftOf($schema);
  const checker = schemaCheckers.get(Draft) ?? new Draft(AJV_OPTIONS);
  schemaCheckers.set(Draft, checker);
  return checker.validateSchema(schema) === true;
}

const timed = { script: new Script('run()'), context: createContext() };

/** `vm` serves only as a timer that can interrupt a runaway pattern or a web of references. */
function withinTimeLimit(run: () => boolean): boolean {
  timed.context.run = run;
  try {
    return timed.script.runInContext(timed.context, { timeout: CHECK_TIMEOUT_MS }) === true;
  } catch {
    throw invalid(
      "The input takes too long to check against the service's schema. Send a shorter or simpler one.",
    );
  }
}

function describe(error: ErrorObject | undefined): string {
  const params: Schema = error?.params ?? {};
  const path = error?.instancePath.split('/').slice(1) ?? [];
  const field = (...last: string[]) => `The input field ${quoted([...path, ...last].join('.'))}`;

  if (typeof params.missingProperty === 'string') return `${field(params.missingProperty)} is required.`;
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  if (typeof extra === 'string') return `${field(extra)} is not one that this service takes.`;
  const rule = params.allowedValues
    ? `must be one of ${JSON.stringify(params.allowedValues)}`
    : error?.message;
  return `${path.length > 0 ? field() : 'The input'} ${printable(rule ?? 'is not valid', SHOWN_RULE_CHARACTERS)}.`;
}

function unusable(cause: string) {
  return invalid(`The input schema cannot be used: ${cause}. Give another schema, or none.`);
}
