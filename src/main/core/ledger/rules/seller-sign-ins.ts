import { keyOn } from '../keys.ts';
import { unknownService } from '../refusal.ts';
import { originOf } from '../url-pattern.ts';
import { type BooksView, existing } from './books.ts';
import { keyStateOf } from './controls.ts';
import { notPermitted, permitsFor } from './permits.ts';
import { refusalToBuy } from './refusals.ts';

/** A wallet signs in only where its agent could buy now. No cap applies, so a job can be collected on a spent budget. */
export function signInCheck(
  books: BooksView,
  { session_id, service_id, url }: { session_id: string; service_id: string | null; url: string },
) {
  const session = existing(books, 'sessions', session_id);
  function refusalOfUrl() {
    if (service_id === null)
      return permitsFor(books, { ...session, url }).length > 0 ? null : notPermitted(url);
    const service = books.get('services', keyOn(session.network, service_id));
    return service && originOf(service.url) === originOf(url) ? null : unknownService(service_id);
  }
  const refusal = refusalToBuy(books, session, service_id ?? '', service_id === null ? url : null);
  return { keys: keyStateOf(books), refusal: refusal ?? refusalOfUrl() };
}
