import { z } from 'zod';

// Without this, Zod tries `new Function`, which the content security policy reports as a violation.
z.config({ jitless: true });
