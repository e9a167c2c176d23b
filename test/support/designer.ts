import { panel, press, see } from './browser.ts';

/** Switches the designer to 'Design', 'Text' or 'Side by side', and returns the text's editor. */
export async function showView(page, name) {
  await page.getByRole('radiogroup', { name: 'View', exact: true }).getByText(name, { exact: true }).click();
  return page.getByRole('textbox', { name: /^Text of the / });
}

/** The editor draws only the lines near those in sight, so this suits a text of a screen or two. */
export async function textIn(editor) {
  await see(editor);
  return (await editor.locator('.cm-line').allTextContents()).join('\n');
}

export const problems = (page) => panel(page, 'Problems');

/** Presses Publish in the designer's toolbar, and returns the dialog that opens. */
export async function openPublishing(page) {
  await press(page, 'Publish');
  return page.getByRole('dialog', { name: /^Publish/ });
}
