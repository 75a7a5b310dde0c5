// Every feature that puts notices under Needs you. Each is counted, listed and alerted on from here.
import type { Notice } from '../../../shared/notices.ts';
import { diskNotices } from '../disk/shares.ts';
import { modelNotices } from '../models/problems.ts';
import { refusedSellerNotices } from '../sellers/refused-sellers.ts';
import { shareNotices } from '../stoppages/share-notices.ts';
import { webhookNotices } from '../webhooks/operations.ts';

const SOURCES = [refusedSellerNotices, modelNotices, webhookNotices, diskNotices, shareNotices];

type NeedsOf<Source> = [Source] extends [(parts: infer Needs) => unknown] ? Needs : never;
export type NoticeParts = NeedsOf<(typeof SOURCES)[number]>;

export async function noticesOf(parts: NoticeParts): Promise<Notice[]> {
  return (await Promise.all(SOURCES.map((source) => source(parts)))).flat();
}
