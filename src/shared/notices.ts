// Something that needs the operator, in the form that the inbox, the tray and alerts share.
import { z } from 'zod';

export const noticeView = z.object({
  id: z.string().describe('The same for as long as the cause lasts'),
  kind: z.enum(['asked', 'model', 'webhook', 'disk', 'share']),
  agent_id: z.string().optional().describe('The agent to revoke, if that would cure it'),
  title: z.string().describe('Only Governor’s words, and names that it has checked'),
  body: z.string().describe('It may quote an agent or a seller'),
  route: z.string().optional().describe('The page of the control room that deals with it'),
});
export type Notice = z.output<typeof noticeView>;
