// Writes the published JSON Schema of workflow files. A test fails while it is out of date.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { publishedSchema } from '../src/main/features/automation/steps/format.ts';

const filepath = join(import.meta.dirname, '../examples/workflow.schema.json');
const style = await resolveConfig(filepath);
writeFileSync(filepath, await format(JSON.stringify(publishedSchema()), { ...style, filepath }));
