import { expect, type Page } from '@playwright/test';
import axe from 'axe-core';

/** A theme changes only colours, so the second needs only the rules that look at them. */
const COLOUR_RULES = ['color-contrast', 'link-in-text-block'];

async function expectUsableIn(page: Page, colorScheme: 'light' | 'dark', name: string | undefined) {
  await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
  const folder = process.env.SCREENSHOTS;
  if (folder && name) await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png` });
  // Axe's source and its full results each take longer to carry than its rules take to run.
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const found = await page.evaluate(
    async (runOnly) => {
      const { violations } = await (window as any).axe.run({
        ...(runOnly && { runOnly }),
        resultTypes: ['violations'],
      });
      return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    },
    colorScheme === 'dark' ? COLOUR_RULES : null,
  );
  expect(found, `${page.url()} in ${colorScheme}`).toEqual([]);
}

/**
 * Checks what is on screen in both themes: no axe violation, and nothing that scrolls sideways.
 * Given a name, it also leaves pictures in the folder that SCREENSHOTS names, if that is set.
 */
export async function expectUsable(page: Page, name?: string) {
  // Axe reads a page in many steps, and finds false faults in one that is redrawn meanwhile. A true one stays.
  await expect(async () => {
    await expect(page.locator('.loading:visible, .replaceable[aria-busy=true]')).toHaveCount(0);
    for (const colorScheme of ['light', 'dark'] as const) await expectUsableIn(page, colorScheme, name);
    const overflowing = await page
      .locator('html, main, .card, .stat, dialog, .status-bar')
      .evaluateAll((boxes) =>
        boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent?.slice(0, 60)),
      );
    expect(overflowing).toEqual([]);
  }).toPass({ timeout: 60_000 });
}
